from datetime import timedelta

import pytest

pytestmark = pytest.mark.slow


def test_forget_names_what_goes_and_what_comes_back_and_asks_first(campus, server, quadrangle):
    mia = campus.mia
    mia("facts.set", subject="Mia", predicate="office", value="Ash Hall")
    server.clock.now += timedelta(days=1)
    fact = mia("facts.set", subject="Mia", predicate="office", value="Birch Hall")
    output = quadrangle(mia, "forget", fact["id"], stdin="n\n")
    assert "To be erased: facts (1)\n  fact: Mia office: Birch Hall\n" in output
    assert "Will hold again:\n  fact: Mia office: Ash Hall\n" in output
    assert [held["value"] for held in mia.listed("facts.list")] == ["Birch Hall"]

    assert "Erased: facts (1)" in quadrangle(mia, "forget", fact["id"], stdin="y\n")
    assert [held["value"] for held in mia.listed("facts.list")] == ["Ash Hall"]


def test_vault_purge_asks_first_and_reads_texts_from_a_pipe(campus, quadrangle):
    mia = campus.mia
    mia("pages.put", vault="me", path="door.md", content="The code is zebrafinch.\n")
    assert "Nothing was purged" in quadrangle(mia, "vault", "purge", "--path", "door.md", stdin="n\n")
    assert "Clone your vault again" in quadrangle(
        mia, "vault", "purge", "--texts", "-", "--yes", stdin="zebrafinch\r\n"
    )
    assert mia("pages.get", vault="me", path="door.md")["content"] == "The code is [purged].\n"
