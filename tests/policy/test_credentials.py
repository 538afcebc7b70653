"""A secret that its label gives away is found, and what only looks like one is not. Every secret here is generated."""

import random
import re
import string
from pathlib import Path

import pytest

from memory.redaction import redact_strings
from policy.credentials.scanner import REDACTED


def read_forms(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()[1:]
    return [line.replace("<NL>", "\n") for line in lines]


def generate_key(seed):
    generator = random.Random(seed)
    characters = generator.choices(string.ascii_letters, k=16) + generator.choices(string.digits, k=6)
    generator.shuffle(characters)
    return "".join(characters)


def choose_password(seed):
    generator = random.Random(seed)
    return (
        f"{generator.choice(['Heron', 'plover', 'BlueTern'])}{generator.randrange(10, 9999)}{generator.choice('!#z')}"
    )


@pytest.mark.parametrize("generate", [generate_key, choose_password])
def test_the_secret_is_removed_from_each_everyday_form_and_its_surroundings_stay(screener, generate):
    wrong = []
    for form in read_forms("credential_forms.txt"):
        redacted = screener.redact_text(form.replace("<S>", generate(form)))
        # Kingfisher takes curl's user for a part of the secret.
        if redacted not in (form.replace("<S>", REDACTED), re.sub('"?ada:<S>"?', REDACTED, form)):
            wrong.append(form)
    assert wrong == []


def test_a_generated_key_in_each_everyday_form_is_found_in_a_pushed_file(screener):
    forms = read_forms("credential_forms.txt")
    assert [form for form in forms if not screener.find_secrets(form.replace("<S>", generate_key(form)).encode())] == []


def test_each_everyday_form_is_found_in_the_text_of_an_event(screener):
    for form in read_forms("credential_forms.txt"):
        secret = choose_password(form)
        assert secret not in redact_strings(screener, {"text": form.replace("<S>", secret)})["text"], form


def test_placeholders_references_and_prose_are_kept(screener):
    assert [form for form in read_forms("harmless_forms.txt") if screener.redact_text(form) != form] == []


@pytest.mark.parametrize(
    "form",
    [
        "DB_PASS={}",
        "password: {}",
        "The wifi password is {}.",
        "psql --password {}",
        "mysql -p{}",
        "| Password | {} |",
        "machine host login ada password {}",
    ],
)
def test_a_plain_word_is_removed_where_only_a_password_can_stand_and_warns_a_team(screener, form):
    assert screener.redact_text(form.format("marmalade")) == form.format(REDACTED)
    [finding] = screener.screen(form.format("marmalade"))
    assert not finding.blocks


@pytest.mark.parametrize(
    "fields",
    [
        {"password": "plover heron tern"},
        {"pin": 482193},
        {"name": "DB_PASS", "value": "Heron2030!"},
        {"apiKey": {"value": "Heron2030!"}},
    ],
)
def test_a_whole_field_of_data_is_removed_by_its_name(screener, fields):
    redacted = str(redact_strings(screener, fields))
    assert REDACTED in redacted
    assert "eron" not in redacted


def test_a_field_that_says_where_a_password_is_stays(screener):
    fields = {"password": "in the team's vault", "token": 1200, "key": generate_key(1)}
    assert redact_strings(screener, fields) == fields


def test_a_secret_after_other_scripts_is_placed_in_characters_and_in_bytes(screener):
    text = f"İstanbul 🔑 東京\nDB_PASS={generate_key(1)} end"
    expected = text.replace(generate_key(1), REDACTED)
    assert screener.redact_text(text) == expected
    assert screener.redact_file(b"\xff" + text.encode(), ()) == b"\xff" + expected.encode()


def test_secrets_that_the_team_has_do_not_hide_a_new_one(screener):
    known = "".join(f"DB_PASS={generate_key(number)}\n" for number in range(1200))
    [finding] = screener.screen(f"{known}DB_PASS={generate_key('new')}\n", known=known, contacts=False)
    assert finding.line == 1201


def test_a_chosen_password_blocks_a_proposal_until_a_steward_allows_it(campus):
    proposal = {"team": "platform", "path": "db.md", "content": "DB_PASS=Heron2030!\n", "summary": "Add it"}
    campus.mia.agent().refused("screened", "proposals.create", **proposal)
    [finding] = campus.mia("screen.check", text=proposal["content"])["findings"]
    campus.sam("findings.allow", team="platform", fingerprint=finding["fingerprint"])
    assert campus.mia.agent()("proposals.create", **proposal)["findings"] == []


def test_a_persons_own_edit_is_warned_of_a_chosen_password_and_refused_for_a_generated_key(campus):
    page = {"vault": "platform", "path": "db.md"}
    [finding] = campus.sam("pages.put", **page, content="DB_PASS=Heron2030!\n")["findings"]
    assert finding["kind"] == "SECRET"
    campus.sam.refused("screened", "pages.put", **page, content=f"DB_PASS={generate_key(1)}\n")
