"""Reconciles one file's version of a calendar series with the events that memory already has of that series.

Memory is append-only, so an occurrence that a file drops or changes gets a `cancellation` event.
"""

from collections.abc import Collection, Mapping

from quadrangle.events import Event

# A series' last change time, its SEQUENCE and its file's time. Revisions are stored in events, and compared in order.
Revision = list[float]


def reconcile_series(
    known_events: list[Event], appointments: list[Event], revision: Revision, covered_occurrences: set[str] | None
) -> list[Event]:
    """Return the appointments and cancellations to send for one revision of a series, and add new ones to the known.

    Files are imported in any order, so a revision decides an occurrence only if no later revision has decided it. An
    update may have only `covered_occurrences`; None means that the file has the whole series. Appointments that are
    already known are returned too, so that the import counts them.
    """
    later_data = [event["data"] for event in known_events if event["data"].get("revision", []) > revision]
    is_superseded = any(data.get("whole") for data in later_data)
    occurrences_decided_later = {data.get("occurrence") for data in later_data}

    def revision_decides(event: Event) -> bool:
        """Return whether this revision has the last word on the event's occurrence."""
        occurrence = event["data"].get("occurrence")
        if is_superseded or occurrence in occurrences_decided_later:
            return False
        return covered_occurrences is None or occurrence in covered_occurrences

    known_by_key = {event["key"]: event for event in known_events}
    cancelled_keys = {event["data"].get("cancels") for event in known_events}
    for appointment in filter(revision_decides, appointments):
        _choose_key(appointment, known_by_key, cancelled_keys)
    current_keys = {appointment["key"] for appointment in appointments}
    cancellations = []
    for event in known_events:
        if event["type"] == "appointment" and event["key"] not in current_keys and event["key"] not in cancelled_keys:
            cancellations.append(_build_cancellation(event))
    events_to_send = []
    for event in [*appointments, *cancellations]:
        is_known = event["key"] in known_by_key
        if not (is_known or revision_decides(event)):
            continue
        event["data"].update(revision=revision, whole=covered_occurrences is None)
        events_to_send.append(event)
        if not is_known:
            known_events.append(event)
    return events_to_send


def _choose_key(appointment: Event, known_by_key: Mapping[str, Event], cancelled_keys: Collection[str]) -> None:
    """Give an appointment that has changed, or has come back after its cancellation, a key that the server will accept.

    The new version of a private appointment is private.
    """
    while True:
        known = known_by_key.get(appointment["key"])
        if appointment["key"] not in cancelled_keys and (known is None or _has_same_details(known, appointment)):
            return
        if known and known["private"]:
            appointment["private"] = True
        appointment["key"] += "+"


def _has_same_details(known: Event, appointment: Event) -> bool:
    """Return whether a stored appointment has the text and the owner's reply that a file gives it.

    The server removes secrets from a text, so `details` holds a hash of the text as it was sent.
    """
    if known["data"].get("declined") != appointment["data"].get("declined"):
        return False
    return bool(known["text"] == appointment["text"] or known["data"].get("details") == appointment["data"]["details"])


def _build_cancellation(appointment: Event) -> Event:
    """Build the event that cancels an appointment, at the appointment's own time and with its privacy."""
    data = appointment["data"]
    return {
        "at": appointment["at"],
        "source": appointment["source"],
        "private": appointment["private"],
        "text": f"Cancelled, moved or renamed: {data.get('title')}",
        "type": "cancellation",
        "key": f"{appointment['key']}-",
        "data": {"series": data.get("series"), "occurrence": data.get("occurrence"), "cancels": appointment["key"]},
    }
