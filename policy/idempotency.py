"""Idempotency keys: a write that is repeated with the same key gets its first reply again, and changes nothing.

A reply may hold a new token, so the stored reply is encrypted with a key that is derived from the caller's own secret.
"""

import base64
import hmac
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography.fernet import Fernet, InvalidToken
from pydantic import ValidationError
from sqlmodel import col, update

from core.database import TenantSession
from core.errors import Conflict, Invalid
from core.schemas import Input, Output
from policy.caller import Caller
from policy.models import IdempotencyRecord

# How long the record of a write is kept.
RECORD_LIFETIME = timedelta(days=1)
_MAX_KEY_CHARS = 255


@dataclass(frozen=True)
class IdempotencyKey:
    """What the server derives from a request's `Idempotency-Key` header and the caller's secret.

    Attributes:
        id: The id of the write's `IdempotencyRecord`.
        request_hash: A keyed hash of the request, which reveals the reuse of a key for a different request.
        cipher: Encrypts and decrypts the stored reply.
    """

    id: str
    request_hash: str
    cipher: Fernet

    @classmethod
    def derive(cls, secret: str, key: str, request: str, quoting: Caller | None = None) -> "IdempotencyKey":
        """Derive the record's id, the request's hash and the reply's cipher for one request.

        Args:
            secret: Something that only the caller knows, usually the caller's token.
            key: The value of the `Idempotency-Key` header.
            request: The operation's name and input, as text.
            quoting: The caller, if the reply can quote stored text. The stored reply can then be decrypted only while
                the caller has the same stores, with the same roles, folders and zones.
        """
        if not 0 < len(key) <= _MAX_KEY_CHARS:
            raise Invalid(f"Idempotency-Key: must have 1 to {_MAX_KEY_CHARS} characters.")

        def derive_bytes(label: str) -> bytes:
            """Return the keyed hash for one purpose. Stored records depend on the exact text of each label."""
            return hmac.digest(secret.encode(), f"{key}\0{label}".encode(), "sha256")

        store_access = _describe_store_access(quoting) if quoting else ""
        cipher_key = derive_bytes(f"seal{store_access}")
        return cls(
            id=derive_bytes("id").hex(),
            request_hash=derive_bytes(f"request {request}").hex(),
            cipher=Fernet(base64.urlsafe_b64encode(cipher_key)),
        )

    def build_lock_name(self, caller: Caller) -> str:
        """Return the name of the lock that makes a retry wait for the first attempt.

        A person's keys share 16 locks, so that lock files do not pile up and nobody waits for another's long write.
        """
        return f"retry-{caller.person_id or caller.org_id}-{self.id[0]}"

    def find_stored_reply(self, db: TenantSession, output_type: type[Output]) -> Output | None:
        """Return the stored reply of an earlier request with this key, or None if this is the key's first use.

        Raise `Conflict` if the key was used for a different request, or if the reply is gone, cannot be decrypted, or
        lacks what an upgrade has added to `output_type`.
        """
        record = db.get(IdempotencyRecord, self.id)
        if record is None:
            return None
        if record.reply is None:
            raise reply_lost_error()
        if record.request not in (None, self.request_hash):
            raise Conflict("This Idempotency-Key was used for a different request. Use a new key for each write.")
        try:
            return output_type.model_validate_json(self.cipher.decrypt(record.reply))
        except (InvalidToken, ValidationError):
            raise reply_lost_error() from None

    def store_reply(self, db: TenantSession, person_id: str, at: datetime, reply: str, *, quotes: bool) -> None:
        """Store a write's reply, encrypted. `quotes` says whether the reply can hold stored text."""
        record = IdempotencyRecord(
            id=self.id,
            person_id=person_id,
            at=at,
            request=self.request_hash,
            reply=self.cipher.encrypt(reply.encode()).decode(),
            quotes=quotes,
        )
        db.add(record)


def describe_request(operation_name: str, args: Input) -> str:
    """Return the text by which a retry is recognized as the same request.

    Defaults are left out, so that a retry is still the same request after an upgrade has added an optional field.
    """
    return f"{operation_name} {args.model_dump_json(exclude_defaults=True)}"


def _describe_store_access(caller: Caller) -> str:
    """Return text that changes whenever the caller's access to any store changes. Cipher keys depend on this text."""
    descriptions = []
    for store in caller.stores.values():
        descriptions.append(f" {store.id} {store.role} {store.folders} {sorted(store.zones)}")
    return "".join(sorted(descriptions))


def reply_lost_error() -> Conflict:
    """Return the error for a retry whose first attempt took effect, but whose reply cannot be repeated."""
    return Conflict("The first request with this Idempotency-Key took effect, but its reply is no longer kept.")


def drop_quoting_replies(db: TenantSession, person_id: str | None) -> None:
    """Drop all of a person's stored replies that can hold stored text. None stands for everyone in the organization.

    Call this when text is forgotten or becomes private, or when the person loses access to text. Encrypted replies
    cannot be searched, so every reply that might hold the text is dropped. The records stay, so a retry still does not
    repeat its write.
    """
    statement = update(IdempotencyRecord).where(col(IdempotencyRecord.quotes))
    if person_id is not None:
        statement = statement.where(col(IdempotencyRecord.person_id) == person_id)
    db.exec(statement.values(reply=None))
