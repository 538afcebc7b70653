from dataclasses import replace
from datetime import timedelta

import pytest

from core.errors import Invalid
from service.dispatch import Request
from tests.service.matrix.inputs import approval_of

SECRET = "a secret that only the command line has, and keeps"


def approve(person, **changed):
    person.server.dispatcher.dispatch(Request("logins.approve", approval_of(SECRET) | changed, person.token, "web"))


def test_the_secret_buys_one_token_of_whoever_approved_and_the_link_buys_nothing(campus):
    nobody, claim = replace(campus.mia, token=None), {"secret": SECRET, "name": "Laptop"}
    with pytest.raises(Invalid, match="code"):
        approve(campus.stranger, code="000 000")
    nobody.refused("unauthenticated", "logins.claim", **claim)
    approve(campus.stranger)
    nobody.refused("unauthenticated", "logins.claim", **claim | {"secret": approval_of(SECRET)["challenge"]})
    nobody.refused("unauthenticated", "invites.accept", code=SECRET)
    assert replace(nobody, token=nobody("logins.claim", **claim)["token"])("me.get")["email"] == campus.stranger.email
    nobody.refused("unauthenticated", "logins.claim", **claim)


def test_an_approval_lasts_ten_minutes(campus, server):
    approve(campus.mia)
    server.clock.now += timedelta(minutes=10)
    replace(campus.mia, token=None).refused("unauthenticated", "logins.claim", secret=SECRET, name="Laptop")
