import mailbox
from email.message import EmailMessage


def message(subject, text, subtype="plain", charset="utf-8", **headers):
    made = EmailMessage()
    given = {"From": "Zoë Adler <zoe@example.edu>", "To": "mia@example.edu", "Date": "4 Mar 2030 10:00 +0100"}
    for name, value in {**given, "Subject": subject, **headers}.items():
        made[name.replace("_", "-")] = value
    made.set_content(text, subtype=subtype, charset=charset)
    return made


def test_a_mailbox_becomes_private_threads_without_quotations_markup_or_spam(campus, imported, home):
    first = message("Café", "Menu\nFrom noon", charset="latin-1", Message_ID="<1@example.edu>")
    first.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="menu.pdf")
    box = mailbox.mbox(home / "All mail.mbox")
    box.add(first)
    box.add(message("Re: Café", "Yes\n\nOn Monday, Zoë wrote:\n> Menu\n", In_Reply_To="<1@example.edu>"))
    box.add(b"\nNo headers")
    box.add(message("News", "<style>p {}</style><p>One &amp; <b>t</b>wo</p><p>Three</p>", "html"))
    box.add(message("Prize", "Click", X_Gmail_Labels="Unread,Spam"))
    box.close()
    (home / "saved.eml").write_bytes(b"\xef\xbb\xbf" + bytes(first).replace(b"\n", b"\r\n"))

    report = imported("mail", home)
    assert (report["stored"], report["known"], report["problems"][0]["place"][-9:]) == (3, 1, "message 3")
    asked, answered, news = campus.mia.listed("memory.list")
    assert [event["text"].replace("\nTo: mia@example.edu", "") for event in (asked, answered, news)] == [
        "Café\nAttached: menu.pdf\n\nMenu\nFrom noon",
        "Re: Café\n\nYes",
        "News\n\nOne & two\nThree",
    ]
    assert (asked["actor"], asked["at"]) == ("Zoë Adler", "2030-03-04T09:00:00Z")
    assert asked["session"] == answered["session"] != news["session"]
    assert campus.mia.agent().listed("memory.list") == []

    (home / "open.eml").write_bytes(bytes(message("Open", "For all")))
    imported("mail", home / "open.eml", "--no-private")
    assert len(campus.mia.agent().listed("memory.list")) == 1


def test_all_that_a_mail_program_shows_is_kept(campus, imported, home):
    made = message("Rack", "Before", In_Reply_To="<1@example.edu>")
    made.add_attachment(b"PNG", maintype="image", subtype="png", disposition="inline", filename="rack.png")
    made.add_attachment("After\n\n> Begin forwarded message:\n> Quoted", disposition="inline")
    outer = message("Fwd", "")
    outer.add_attachment(made)
    raw = 'From: José <j@example.edu>\nTo: "Bo" <b@example.edu>, <\nSubject: Raw\n\nAño'
    box = mailbox.mbox(home / "Inbox")
    for each in (made, outer, raw.encode()):
        box.add(each)
    box.close()
    imported("mail", home)
    events = {event["data"]["subject"]: event for event in campus.mia.listed("memory.list")}
    for subject in ("Rack", "Fwd"):
        assert all(word in events[subject]["text"] for word in ("Before", "rack.png", "After", "Quoted"))
    assert (events["Raw"]["actor"], events["Raw"]["text"]) == ("José", "Raw\nTo: Bo\n\nAño")
