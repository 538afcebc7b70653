from tests.support.campus import PAGE, TEXT

ADDED = ["imported_files", "briefs", "runs", "routines", "model_calls", "tasks"]


def test_a_store_of_the_first_format_opens_whole_and_takes_an_import(start, snapshot):
    """The later revisions only add tables, so without those a store is as the first one left it."""
    earlier = start()
    with earlier.database.writer.begin() as connection:
        for table in ADDED:
            connection.exec_driver_sql(f"DROP TABLE {table}")
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    before = earlier.rows(without=["audit", *ADDED])

    server = start()
    assert server.rows(without=["audit", *ADDED]) == before
    mia = snapshot.campus.on(server).mia
    assert mia("pages.get", vault="platform", path=PAGE)["content"] == TEXT
    assert mia("pages.import", files=[{"path": "a.md", "content": "QQ=="}])["items"][0]["outcome"] == "stored"
