"""A restore makes private again what was made private after its backup. The meeting is fictional."""

from dataclasses import replace

from backups.create import back_up
from service.restore import restore
from tests.support.backups import faults_in
from tests.support.extraction import meet

TURNS = ("Ada Okafor: Right, let's go with PostgreSQL for Atlas.", "Ben Ruiz: My scan is due.", "Cleo Marsh: Good.")


def test_a_meeting_that_was_made_private_after_the_backup_is_private_once_restored(campus, server, file, target, serve):
    turn_ids = meet(campus.mia, "sync", *TURNS)
    back_up(server.settings, file)
    campus.mia("memory.make_private", ids=turn_ids[1:2])
    campus.mia("memory.make_private", session="sync")

    restore(target, file, clock=server.clock)
    mia = campus.on(serve(target)).mia
    meet(mia, "sync", "Ada Okafor: One more thing.")
    assert mia.agent().listed("memory.list") == []
    assert mia.agent().listed("decisions.list") == []
    assert mia("memory.share", session="sync") == {"changed": 3, "still_private": 1}
    assert faults_in(target) == []


def test_a_token_that_read_private_content_after_the_backup_still_records_privately(
    campus, server, file, restore_campus
):
    campus.mia("memory.record", events=[{"text": "The tansy review", "private": True}])
    reader = campus.mia.agent(private=True)
    other = campus.mia.agent(private=True)
    back_up(server.settings, file)
    assert reader.search("tansy")

    restored = restore_campus().mia
    replace(reader, server=restored.server)("memory.record", events=[{"text": "Yarrow, after the read"}])
    replace(other, server=restored.server)("memory.record", events=[{"text": "Sorrel, without a read"}])
    assert restored.agent().search("yarrow") == []
    assert restored.agent().search("sorrel")
