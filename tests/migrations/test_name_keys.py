"""Keys that dropped a title or a qualifier are replaced when a store's names are found anew."""

from sqlalchemy import text

from tests.support.extraction import note, rebuild_stale_names


def test_facts_and_merges_get_the_keys_that_tell_their_names_apart(campus, server):
    mia = campus.mia
    for subject, version in (("Postgres (staging)", "16"), ("Postgres (production)", "15")):
        mia("facts.set", subject=subject, predicate="version", value=version)
    for _ in range(5):
        note(mia, "Hello", actor="Mrs Okafor", data={"people": ["Ada Park"]})
    mia("graph.merge", name="Mrs Okafor", into="Ada Park")
    old_state = (
        "UPDATE facts SET spelling_key = 'postgres', subject_key = 'postgres'",
        "UPDATE facts SET ends_at = valid_from WHERE value = '16'",
        "UPDATE aliases SET key = 'okafor'",
        "DELETE FROM name_totals",
        "INSERT INTO stale_names SELECT DISTINCT org_id, store_id FROM shelves",
    )
    with server.overseer.begin() as connection:
        for statement in old_state:
            connection.execute(text(statement))
    assert len(mia.listed("facts.list")) == 1

    rebuild_stale_names(server)
    assert len(mia.listed("facts.list")) == 2
    assert mia("entities.get", name="Ada Park")["aliases"] == ["Mrs Okafor"]
    assert mia("entities.get", name="VPN")["path"] == "runbooks/vpn.md"
