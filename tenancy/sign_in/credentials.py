"""Issues and revokes tokens, and hashes and verifies passwords."""

import unicodedata
from datetime import datetime, timedelta
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field
from sqlmodel import col, select

from core.database import TenantSession
from core.errors import Unauthenticated
from policy.call import Call
from tenancy import token_format
from tenancy.hosting import NODE_TOKEN_KIND
from tenancy.models import Token
from tenancy.sign_in.one_time_codes import delete_codes

Password = Annotated[str, Field(min_length=10, max_length=1000)]

SIGN_IN_LIFETIME = timedelta(days=14)
_PREFIX_BY_KIND = {"human": token_format.HUMAN_PREFIX, NODE_TOKEN_KIND: token_format.NODE_PREFIX}
_HASHER = PasswordHasher()


def issue_token(db: TenantSession, token: Token) -> str:
    """Store a new token with the hash of a fresh secret, and return the secret."""
    prefix = _PREFIX_BY_KIND.get(token.kind, token_format.AGENT_PREFIX)
    secret = token_format.generate_secret(prefix, db.org_id)
    token.hash = token_format.hash_secret(secret)
    db.add(token)
    return secret


def issue_first_token(db: TenantSession, person_id: str, now: datetime) -> str:
    """Issue the lasting human token that a person gets on joining, and return its secret."""
    return issue_token(db, Token(person_id=person_id, name="First token", created_at=now))


def start_sign_in(db: TenantSession, person_id: str, now: datetime, use: str = "browser") -> str:
    """Issue the expiring token of a browser sign-in, and return its secret."""
    token = Token(person_id=person_id, name="Browser", use=use, created_at=now, expires_at=now + SIGN_IN_LIFETIME)
    return issue_token(db, token)


def end_other_sign_ins(db: TenantSession, person_id: str, now: datetime, *, kept_token_id: str) -> None:
    """Revoke all of a person's browser sign-ins except one. API tokens stay valid."""
    other_sign_ins = select(Token).where(
        col(Token.person_id) == person_id,
        col(Token.use) != "api",
        col(Token.id) != kept_token_id,
        col(Token.revoked_at).is_(None),
    )
    for token in db.exec(other_sign_ins).all():
        token.revoked_at = now


def revoke_tokens_and_codes(db: TenantSession, person_id: str, now: datetime) -> None:
    """Revoke all of a person's tokens and sign-ins, and delete the person's one-time codes."""
    unrevoked_tokens = select(Token).where(col(Token.person_id) == person_id, col(Token.revoked_at).is_(None))
    for token in db.exec(unrevoked_tokens).all():
        token.revoked_at = now
    delete_codes(db, person_id)


def begin_credential_change(call: Call) -> TenantSession:
    """Open the call's transaction, and raise `Unauthenticated` if the caller's token has been revoked meanwhile.

    Otherwise a call that was under way during a recovery would leave a credential that outlives the recovery.
    """
    db = call.transaction()
    if db.get_one(Token, call.caller.token_id).revoked_at:
        raise Unauthenticated("This token has just been revoked. Sign in again.")
    return db


def hash_password(password: str) -> str:
    """Return a password's Argon2 hash."""
    return _HASHER.hash(unicodedata.normalize("NFKC", password))


def verify_password(password_hash: str | None, password: str) -> bool:
    """Return whether a password matches a stored hash.

    The check takes as long without a hash as with one, so that timing does not reveal who has an account.
    """
    if password_hash is None:
        hash_password(password)
        return False
    try:
        return _HASHER.verify(password_hash, unicodedata.normalize("NFKC", password))
    except VerificationError:
        return False
