"""Screening for one team: with its colleagues' names, and without the findings that its stewards allowed."""

from sqlmodel import select

from core.database import TenantSession
from policy.call import Call
from policy.credentials.scanner import Secret
from policy.detection import SECRET
from policy.screening import Finding, raise_if_blocked
from tenancy.directory.roster import list_full_names
from vaults.models import Allowance


class TeamScreener:
    """The screener for the vault of one call."""

    def __init__(self, call: Call) -> None:
        self._screener = call.runtime.screener
        self._caller_email = call.caller.email
        with call.read() as db:
            self._names = list_full_names(db)
            self._allowed = load_allowed_fingerprints(db, call.store.id)

    def screen(self, text: str, known: str = "", *, contacts: bool = True) -> list[Finding]:
        """Screen a text and return the findings.

        `known` is text that the team can already read, such as the page's current version. `contacts` says whether to
        look for contact details, which is slow.
        """
        return self._screener.screen(text, known=known, names=self._names, allowed=self._allowed, contacts=contacts)

    def check(self, where: str, text: str | None) -> None:
        """Refuse a text that has any finding that would block a proposal. `where` names the text in the error."""
        if text:
            raise_if_blocked(self.screen(text, contacts=False), where)

    def check_own_edit(self, path: str, text: str, known: str) -> list[Finding]:
        """Refuse a person's own edit if its path or its text has a key, and return the other findings as warnings.

        The person's own email address is not a finding.
        """
        path_secrets = [finding for finding in self._screen_own_text(path, "") if finding.kind == SECRET]
        raise_if_blocked(path_secrets, "path")
        findings = []
        for finding in self._screen_own_text(text, known):
            if text[finding.start : finding.end] == self._caller_email:
                continue
            blocks = finding.blocks and finding.kind == SECRET
            findings.append(finding.model_copy(update={"blocks": blocks}))
        raise_if_blocked(findings, "content")
        return findings

    def find_secrets(self, data: bytes) -> list[Secret]:
        """Return the secrets in `data` that the stewards have not allowed."""
        return self._screener.find_secrets(data, self._allowed)

    def remove_secrets(self, data: bytes) -> bytes:
        """Return `data` without the secrets that the stewards have not allowed."""
        return self._screener.redact_file(data, self._allowed)

    def _screen_own_text(self, text: str, known: str) -> list[Finding]:
        """Screen what a person wrote themselves, in which a password that is no generated key only warns."""
        return self._screener.screen(text, known=known, names=self._names, allowed=self._allowed, passwords_block=False)


def load_allowed_fingerprints(db: TenantSession, store_id: str) -> set[str]:
    """Return the fingerprints of the secrets that a vault's stewards have allowed."""
    return set(db.exec(select(Allowance.fingerprint).where(Allowance.store_id == store_id)))
