"""Screening: finds secrets, personal data and private notes in text, before the text is shared with a team."""

import re
import threading
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from pydantic import Field

from core.errors import Screened
from core.schemas import Output
from policy.credentials.scanner import CredentialScanner, Secret, compute_fingerprint
from policy.credentials.values import Strength
from policy.detection import PRIVATE_NOTE, SECRET, Detection, select_new
from policy.privacy import find_private_marks

if TYPE_CHECKING:
    from policy.personal_data import Recognizers

MAX_FINDINGS = 200

# The search for phone numbers is slow, and contact details only warn, so only the start of a text is searched for them.
# The whole text is searched for everything that blocks.
_MAX_CONTACT_SEARCH_CHARS = 50_000
_MAX_FINDINGS_IN_MESSAGE = 5
_MARK_CONTEXT_CHARS = 200


# One thing that screening found, as callers see it. A finding gives a place in the text, and never the text itself.
class Finding(Output):
    kind: str = Field(description="Presidio's entity name, `SECRET` or `PRIVATE_NOTE`.")
    start: int = Field(description="The offset in characters.")
    end: int
    line: int
    blocks: bool
    fingerprint: str | None = Field(default=None, description="Identifies a secret, for use with findings.allow.")


class Screener:
    """Finds secrets with a `CredentialScanner`, and personal data with Presidio's recognizers.

    Each of the two is loaded on first use, which takes seconds. A parameter called `allowed` holds the fingerprints of
    the secrets to ignore.
    """

    def __init__(self) -> None:
        self._credentials = CredentialScanner()
        self._recognizers: Recognizers | None = None
        self._recognizers_lock = threading.Lock()

    def preload(self) -> None:
        """Load the scanner and the recognizers ahead of their first use."""
        self._credentials.load()
        self._load_recognizers()

    def redact_text(self, text: str) -> str:
        """Return a text without its keys, tokens and passwords."""
        return self._credentials.redact_text(text)

    def redact_file(self, data: bytes, allowed: Collection[str]) -> bytes:
        """Return a file of any type without the keys and tokens that are not allowed."""
        return self._credentials.redact_file(data, allowed)

    def find_secrets(self, data: bytes, allowed: Collection[str] = ()) -> list[Secret]:
        """Return the first `MAX_FINDINGS` keys and tokens that are not allowed in a file of any type."""
        return list(islice(self._credentials.find_in_file(data, allowed), MAX_FINDINGS))

    def screen(
        self,
        text: str,
        *,
        known: str = "",
        names: Collection[str] = (),
        allowed: Collection[str] = (),
        contacts: bool = True,
        passwords_block: bool = True,
    ) -> list[Finding]:
        """Return up to `MAX_FINDINGS` secrets, items of personal data and private marks in a text, in order.

        Args:
            text: The text that is about to be shared.
            known: Text that the team already has, such as the page's current version. What it holds is not reported.
            names: The names of people to warn about.
            allowed: The fingerprints of the secrets that the team has allowed.
            contacts: Whether to look for contact details and names, which only warn.
            passwords_block: Whether a password that a person may have chosen blocks, as a key always does.
        """
        recognizers = self._load_recognizers()
        blocking_strength = Strength.NUMBER if passwords_block else Strength.GENERATED
        detections = list(self._detect_secrets(text, allowed, blocking_strength))
        detections.extend(recognizers.detect_identifiers(text))
        if contacts:
            opening_text = text[:_MAX_CONTACT_SEARCH_CHARS]
            detections.extend(recognizers.detect_contact_details(opening_text))
            detections.extend(_detect_names(opening_text, names))
        detections.extend(_detect_new_private_marks(text, known))
        return [_build_finding(text, detection) for detection in select_new(text, detections, known, MAX_FINDINGS)]

    def _detect_secrets(self, text: str, allowed: Collection[str], blocking_strength: Strength) -> Iterator[Detection]:
        """Yield a detection for each secret in a text that is not allowed."""
        for start, end, strength in self._credentials.find_in_text(text):
            if compute_fingerprint(text[start:end].encode()) not in allowed:
                yield Detection(SECRET, start, end, blocks=strength >= blocking_strength)

    def _load_recognizers(self) -> "Recognizers":
        """Return the recognizers of personal data, which are imported and built on first use."""
        with self._recognizers_lock:
            if self._recognizers is None:
                from policy.personal_data import Recognizers

                self._recognizers = Recognizers()
            return self._recognizers


def raise_if_blocked(findings: Sequence[Finding], where: str) -> None:
    """Raise `Screened` if any finding blocks. `where` names the field or the file that was screened.

    The message gives the kinds and the lines of the first few blocking findings, and never their text.
    """
    blocking = [finding for finding in findings if finding.blocks]
    if not blocking:
        return
    summary = ", ".join(f"{finding.kind} on line {finding.line}" for finding in blocking[:_MAX_FINDINGS_IN_MESSAGE])
    raise Screened(
        f"{where}: screening found {summary}. Remove it and try again.",
        findings=[finding.model_dump() for finding in findings],
    )


def _build_finding(text: str, detection: Detection) -> Finding:
    """Build the finding that callers see. Only a secret that blocks has a fingerprint."""
    fingerprint = None
    if detection.kind == SECRET and detection.blocks:
        fingerprint = compute_fingerprint(text[detection.start : detection.end].encode())
    line = text.count("\n", 0, detection.start) + 1
    return Finding(**detection._asdict(), line=line, fingerprint=fingerprint)


def _detect_names(text: str, names: Collection[str]) -> Iterator[Detection]:
    """Yield a warning for each place where one of the names appears as whole words."""
    for name in names:
        # This test is much faster than compiling a pattern for every name.
        if name not in text:
            continue
        for match in re.finditer(rf"\b{re.escape(name)}\b", text):
            yield Detection("PERSON", match.start(), match.end(), blocks=False)


def _detect_new_private_marks(text: str, known: str) -> Iterator[Detection]:
    """Yield a blocking detection for each private mark, unless `known` has a mark in the same surrounding text.

    A team's page may explain `#private`. That excuses the line with the explanation, and no other line.
    """
    known_contexts = {_get_mark_context(known, start, end) for start, end in find_private_marks(known)}
    for start, end in find_private_marks(text):
        if _get_mark_context(text, start, end) not in known_contexts:
            yield Detection(PRIVATE_NOTE, start, end, blocks=True)


def _get_mark_context(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the text before and the text after a private mark, on the mark's own line."""
    before = text[max(0, start - _MARK_CONTEXT_CHARS) : start].rpartition("\n")[2]
    after = text[end : end + _MARK_CONTEXT_CHARS].partition("\n")[0]
    return before, after.strip()
