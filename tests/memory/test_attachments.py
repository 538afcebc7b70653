import base64
import io
import zipfile

from tests.support.disk import holds
from tests.support.samples import PRIVATE_KEY

_OFFICE = "http://schemas.openxmlformats.org"


def docx(text):
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types"/>',
        "word/document.xml": f'<w:document xmlns:w="{_OFFICE}/wordprocessingml/2006/main"><w:body><w:p><w:r><w:t>{text}'
        "</w:t></w:r></w:p></w:body></w:document>",
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def pdf(text):
    drawing = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    file, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        file, table = f"{file}{number} 0 obj\n{content}\nendobj\n", f"{table}{len(file):010} 00000 n \n"
    return f"{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF".encode()


def file(name, content):
    return {"name": name, "content": base64.b64encode(content).decode()}


def test_a_documents_text_is_searchable_and_a_file_is_stored_once_until_its_last_event_goes(campus, server):
    mia, report = campus.mia, file("Report.PDF", pdf("The zebrafinch contract renews in May"))
    first, again = mia("attachments.add", **report), mia("attachments.add", **report)
    minutes = mia("attachments.add", **file("minutes.docx", docx("Café sandpiper")))
    assert mia("attachments.add", **file("photo.png", b"\x89PNG\0\xff"))["characters"] == 0
    assert (first["hash"], len(server.rows()["blobs"])) == (again["hash"], 3)
    assert [(hit["id"], hit["text"]) for hit in mia.search("sandpiper")] == [
        (minutes["id"], "minutes.docx\n\nCafé sandpiper")
    ]

    mia("memory.forget", id=first["id"])
    assert [hit["id"] for hit in mia.search("zebrafinch contract")] == [again["id"]]
    assert mia("attachments.get", id=again["id"]) == {**report, "hash": again["hash"]}
    mia("memory.forget", id=again["id"])
    server.operate("north", "storage.scrub")
    assert not holds(server, "zebrafinch")


def test_a_file_that_is_damaged_too_large_or_holds_a_secret_is_refused_by_name(campus, server):
    for code, cause, fields in (
        ("invalid", "base64", {"name": "a.txt", "content": "not base64!"}),
        ("invalid", "empty", file("a.txt", b"")),
        ("invalid", "cannot be read as .docx", file("a.docx", docx("Text")[:60])),
        ("too_large", "5 MiB", file("a.png", bytes(5 * 2**20 + 1))),
        ("too_large", "1 MiB", file("a.txt", b"word " * 300_000)),
        ("screened", "key or a token", file("a.docx", docx(campus.mia.token))),
        ("screened", "key or a token", file("id_rsa", PRIVATE_KEY.encode())),
    ):
        assert cause in campus.mia.refused(code, "attachments.add", **fields)["detail"]
    assert server.rows()["blobs"] == []


def test_secrets_are_redacted_from_events_and_facts_before_they_are_stored(campus, server):
    mia, token = campus.mia, campus.sam.token
    events = [
        {"text": f"Ключ {token} and\n{PRIVATE_KEY}done", "key": token, "data": {"db": [{"password": "hunter2hunter2"}]}}
    ]
    [event, clean] = mia("memory.record", events=[*events, {"text": "The token expired"}])["ids"]
    assert mia("memory.record", events=events)["ids"] == [event]
    mia("facts.set", subject="Wifi", predicate="password", value="hunter2hunter2")
    stored = mia("memory.get", id=event)
    assert stored["text"] == "Ключ [secret removed] and\n[secret removed]\ndone"
    assert stored["data"] == {"db": [{"password": "[secret removed]"}]}
    assert mia("memory.get", id=clean)["text"] == "The token expired"
    assert not any(holds(server, secret) for secret in (token, "hunter2", PRIVATE_KEY.splitlines()[1]))


def test_text_files_are_read_whole_and_one_with_a_password_is_private(campus, server):
    mia, table = campus.mia, b"Report,,\r\nname,city,amount\r\nAda,Tromso,4\r\n"
    mia("attachments.add", **file("report.csv", table))
    mia("attachments.add", **file("report.bin", table))
    assert "Ada,Tromso,4" in server.rows()["blobs"][0]["text"]
    assert [hit["title"] for hit in mia.search("tromso")] == ["report.csv"]
    added = mia("attachments.add", **file("deploy.log", b"my password: hunter2xyz"))
    mia.agent().refused("not_found", "attachments.get", id=added["id"])
    assert mia.search("deploy")[0]["text"] == "deploy.log\n\nmy password: [secret removed]"
