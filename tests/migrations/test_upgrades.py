from tests.support.campus import PAGE, TEXT


def test_a_store_of_the_first_format_opens_whole_and_takes_an_import(start, snapshot):
    """The second revision only adds a table, so without it a store is as the first one left it."""
    earlier = start()
    with earlier.database.writer.begin() as connection:
        connection.exec_driver_sql("DROP TABLE imported_files")
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    before = earlier.rows(without=["audit", "imported_files"])

    server = start()
    assert server.rows(without=["audit", "imported_files"]) == before
    mia = snapshot.campus.on(server).mia
    assert mia("pages.get", vault="platform", path=PAGE)["content"] == TEXT
    assert mia("pages.import", files=[{"path": "a.md", "content": "QQ=="}])["items"][0]["outcome"] == "stored"
