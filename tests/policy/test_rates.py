from dataclasses import replace

import pytest

from core.errors import Problem
from policy.rates import PASSWORD_GUESSES, WITHOUT_TOKEN
from service.dispatch import Request


@pytest.fixture
def server(start):
    return start(rate_limit="3/day")


def test_a_token_past_its_rate_is_told_how_long_to_wait_and_slows_nobody_else(campus):
    agent = campus.mia.agent()
    replies = [agent.post("memory.record", {"events": [{"text": "Note"}]}) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert 0 < int(replies[-1].headers["retry-after"]) <= 24 * 3600
    assert len(campus.mia.listed("memory.list")) == 3


def test_a_forwarded_address_does_not_lift_the_limit_on_calls_without_a_token(campus):
    nobody = replace(campus.mia, token=None)
    statuses = [
        nobody.post("invites.accept", {"code": "guess"}, {"X-Forwarded-For": f"192.0.2.{number}"}).status_code
        for number in range(WITHOUT_TOKEN.amount + 1)
    ]
    assert statuses == [401] * WITHOUT_TOKEN.amount + [429]


def test_guesses_at_one_password_are_limited_whatever_address_they_come_from(campus, server):
    def guess(email, address):
        fields = {"org": "north", "email": email, "password": "a wrong guess"}
        with pytest.raises(Problem) as refusal:
            server.dispatcher.dispatch(Request("sign_ins.create", fields, None, "web", address))
        return refusal.value.code

    codes = [guess(campus.mia.email, str(number)) for number in range(PASSWORD_GUESSES.amount + 1)]
    assert codes == ["unauthenticated"] * PASSWORD_GUESSES.amount + ["rate_limited"]
    assert guess(campus.sam.email, "0") == "unauthenticated"
