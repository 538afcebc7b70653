from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.pages import check_usable, submit

pytestmark = pytest.mark.slow


def test_a_person_sees_what_forgetting_brings_back_and_purges_their_vault(campus, server, browser):
    campus.mia("facts.set", subject="Mia", predicate="office", value="Ash Hall")
    server.clock.now += timedelta(days=1)
    fact = campus.mia("facts.set", subject="Mia", predicate="office", value="Birch Hall")
    campus.mia("pages.put", vault="me", path="door.md", content="The door code is zebrafinch.\n")
    page = browser(server, campus.mia)
    page.goto(f"/memory/facts/{fact['id']}")
    submit(page, "Forget")
    expect(page.locator(".rows").first).to_contain_text("Mia office: Birch Hall")
    expect(page.locator(".warning + .rows")).to_contain_text("Mia office: Ash Hall")
    check_usable(page)
    page.get_by_role("button", name="Forget for good").dblclick()
    expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()

    page.goto("/vaults/me")
    page.get_by_role("link", name="Purge").click()
    page.get_by_label("cannot be undone").check()
    submit(page, "Purge for good", {"Texts": "zebrafinsh"})
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    check_usable(page)
    page.get_by_label("cannot be undone").check()
    submit(page, "Purge for good", {"Texts": "zebrafinch"})
    expect(page.get_by_role("status")).to_contain_text("rewrote 1 commit")
    assert campus.mia("pages.get", vault="me", path="door.md")["content"] == "The door code is [purged].\n"
