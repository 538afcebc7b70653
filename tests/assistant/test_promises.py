from datetime import date
from types import SimpleNamespace

import pytest

from assistant.routines.promises import due_in, promises_in

WEDNESDAY = date(2030, 12, 18)


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("by Friday", "2030-12-20"),
        ("on Wednesday", "2030-12-25"),
        ("next Thursday", "2030-12-26"),
        ("by the 3rd", "2031-01-03"),
        ("before January 9", "2031-01-09"),
        ("in two weeks", "2031-01-01"),
        ("by the end of the month", "2030-12-31"),
        ("as I said last Friday", "None"),
    ],
)
def test_a_deadline_is_the_coming_day(text, due):
    assert str(due_in(text, WEDNESDAY)) == due


def test_promises_are_made_accepted_or_given_and_manners_of_speaking_are_none():
    said = [
        ("Ada Park", "I'll be honest, I'll never finish. If I can, I'll try. Ben, can you renew the key by Friday?"),
        ("Ben Ito", "Sure."),
        ("Cy Diaz", "I\u2019ll write the notice tomorrow. And Ada will book the room."),
        ("Ada Park", "So Cy will write the notice. Could you order lunch, Ben?"),
        ("Ben Ito", "Yes, I did that already."),
    ]
    found = promises_in([SimpleNamespace(actor=actor, text=text) for actor, text in said], WEDNESDAY)
    assert [(each.turn, each.who, each.due and each.due.day) for each in found] == [
        (1, "Ben Ito", 20),
        (2, "Cy Diaz", 19),
        (2, "Ada Park", None),
    ]
