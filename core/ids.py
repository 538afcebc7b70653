"""Opaque ids. They are random, so one tells nothing about another or about how many exist."""

import secrets

ID_LENGTH = 20


def new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)
