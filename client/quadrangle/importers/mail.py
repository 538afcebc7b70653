"""Each message becomes a private event, and a thread a session. Attachments are named, and not stored."""

import email
import email.policy
import mailbox
import re
from collections.abc import Iterator
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path

from bs4 import BeautifulSoup

from quadrangle.events import digest, events_of, label
from quadrangle.importers.records import Bad, Job, Note, Record, events, modified

_MOST_PEOPLE, _MARK = 30, b"\xef\xbb\xbf"
_BINNED = Note("Messages left out, as spam or trash")
_BLOCKS = ["br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "blockquote"]


def read(path: Path, job: Job) -> Iterator[Record]:
    for place, raw in _messages(path):
        try:
            yield from _message(place, email.message_from_bytes(raw, policy=email.policy.default), path, job)
        # The parser's errors for a malformed header are of every kind.
        except Exception as error:
            yield Bad(place, f"It cannot be read: {error}")


def _messages(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        opening = file.readline(1000)
    if path.suffix.lower() == ".eml" or not (opening.startswith(b"From ") or path.name.lower().endswith("mbox")):
        yield str(path), path.read_bytes().removeprefix(_MARK).lstrip()
        return
    if opening.strip() and not opening.startswith(b"From "):
        raise ValueError('It is not a mailbox, whose first bytes are "From ". Export it again, without editing it.')
    with closing(mailbox.mbox(path, create=False)) as box:
        for number, key in enumerate(box.iterkeys(), 1):
            yield f"{path}: message {number}", re.sub(rb"(?m)^>(>*From )", rb"\1", box.get_bytes(key))


def _message(place: str, message: EmailMessage, path: Path, job: Job) -> Iterator[Record]:
    if not (message["From"] or message["Date"] or message["Subject"]):
        raise ValueError("it has no From, Date or Subject, so it is not a message.")
    if {"Spam", "Trash"} & set(map(str.strip, str(message["X-Gmail-Labels"]).split(","))):
        yield _BINNED
        return
    subject, body, sender = label(message["Subject"] or ""), _body(message), _names(message, "From")
    sent = getattr(message["Date"], "datetime", None)
    yield from [] if sent else [Note("Messages dated by their file's time, since they have no Date")]
    recipients = _names(message, "To", "Cc")[:_MOST_PEOPLE]
    attached = [label(name) for part in message.iter_attachments() if (name := part.get_filename())]
    details = {"To": ", ".join(recipients), "Attached": ", ".join(attached)}
    headings = [subject, *(f"{name}: {value}" for name, value in details.items() if value)]
    raw = {name.lower(): value for name, value in message.raw_items()}
    thread = re.findall(
        r"<[^<>]+>", " ".join(raw.get(name, "") for name in ("references", "in-reply-to", "message-id"))
    )
    identity = digest(raw.get("message-id", "").strip() or (sender, body), sent and sent.isoformat(), subject)
    made = events_of(
        "\n".join([*headings, "", body]),
        [f"mail:{identity}"],
        private=job.is_private(True),
        # A Date without an offset is in UTC, by RFC 5322.
        at=f"{sent.isoformat()}{'' if sent.tzinfo else 'Z'}" if sent else modified(path).isoformat(),
        source="mail",
        type="message",
        actor=next(iter(sender), None),
        session=f"mail {digest(thread[0]) if thread else identity}",
        data={"subject": subject, "people": recipients},
    )
    yield from events(place, made)


def _names(message: EmailMessage, *headers: str) -> list[str]:
    addresses = (address for name in headers for header in message.get_all(name, ()) for address in header.addresses)
    return list(dict.fromkeys(label(address.display_name or address.addr_spec) for address in addresses))


def _body(message: EmailMessage) -> str:
    """A reply loses the quotation at its end, which would otherwise be found once for each message of its thread."""
    part = message.get_body(("plain", "html"))
    content = part.get_payload(decode=True) if part else None
    if part is None or not isinstance(content, bytes):
        return ""
    text = content.decode(part.get_content_charset("utf-8"), "replace")
    lines = (_visible(text) if part.get_content_subtype() == "html" else text).rstrip().splitlines()
    if message["In-Reply-To"] and lines and lines[-1].startswith(">"):
        while lines and (lines[-1].startswith(">") or not lines[-1].strip()):
            lines.pop()
        lines = lines[:-1] if lines and lines[-1].rstrip().endswith("wrote:") else lines
    return "\n".join(lines)


def _visible(markup: str) -> str:
    page = BeautifulSoup(" ".join(markup.split()), "html.parser")
    for hidden in page(["head", "script", "style"]):
        hidden.decompose()
    for element in page([*_BLOCKS, "td", "th"]):
        gap = "\n" if element.name in _BLOCKS else " "
        element.insert_before(gap)
        element.insert_after(gap)
    return "\n".join(filter(None, (" ".join(line.split()) for line in page.get_text().split("\n"))))
