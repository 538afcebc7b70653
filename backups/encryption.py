"""Encrypts and decrypts a backup as a stream, in the age format.

The library copies from one file to another in a single call, so it runs in a thread at the far end of a pipe.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import IO, TypeAlias

import pyrage
from pyrage import x25519

from core.errors import Invalid

Recipient: TypeAlias = x25519.Recipient
Identity: TypeAlias = x25519.Identity

_AGE_HEADER = b"age-encryption.org/"


def parse_recipients(texts: Sequence[str]) -> list[Recipient]:
    """Return the age recipients that the texts spell. An error does not repeat the text, which may be a secret key."""
    try:
        return [Recipient.from_str(text.strip()) for text in texts]
    except pyrage.RecipientError:
        raise Invalid("--recipient: must be an age public key, which starts with age1.") from None


def read_identities(file: Path) -> list[Identity]:
    """Return the secret keys in an identity file, as `age-keygen` writes one."""
    lines = [line.strip() for line in file.read_text(encoding="utf-8", errors="replace").splitlines()]
    with suppress(pyrage.IdentityError):
        identities = [Identity.from_str(line) for line in lines if line and not line.startswith("#")]
        if identities:
            return identities
    raise Invalid(f"{file} is not an age identity file, whose keys start with AGE-SECRET-KEY-1.")


@contextmanager
def encrypting(output: IO[bytes], recipients: Sequence[Recipient]) -> Iterator[IO[bytes]]:
    """Yield a stream whose bytes reach `output`, encrypted if there are recipients."""
    if not recipients:
        yield output
        return
    reader, writer = _open_pipe()
    checked_output = _CheckedWriter(output)

    def encrypt() -> None:
        """Encrypt all that comes through the pipe. Closing it after a failure stops the writer too."""
        with reader:
            pyrage.encrypt_io(reader, checked_output, recipients)

    with ThreadPoolExecutor(1) as pool:
        encryption = pool.submit(encrypt)
        with suppress(BrokenPipeError), writer:
            yield writer
    if checked_output.error:
        raise checked_output.error
    encryption.result()


@contextmanager
def decrypting(file: Path, identities: Sequence[Identity]) -> Iterator[IO[bytes]]:
    """Yield a file's content, decrypted if it is encrypted. Damage ends the content early, at the last sound part."""
    with file.open("rb") as source:
        if not source.peek(len(_AGE_HEADER)).startswith(_AGE_HEADER):
            yield source
            return
        if not identities:
            raise Invalid(f"{file} is encrypted. Name the file of its age secret key with --identity.")
        reader, writer = _open_pipe()

        def decrypt() -> None:
            """Decrypt the file into the pipe."""
            with writer:
                pyrage.decrypt_io(source, writer, identities)

        with ThreadPoolExecutor(1) as pool, reader:
            decryption = pool.submit(decrypt)
            if not reader.peek(1) and decryption.exception():
                raise Invalid(f"{file} is encrypted to another key than that of --identity, or is damaged.")
            yield reader
        if decryption.exception():
            raise Invalid(f"{file} is damaged or cut short. Use another copy, or an earlier backup.")


class _CheckedWriter:
    """A file's `write` that remembers its error, since the library ignores an error in its last write."""

    def __init__(self, output: IO[bytes]) -> None:
        self._output = output
        self.error: OSError | None = None

    def write(self, content: bytes) -> int:
        """Write bytes to the file, and return their number."""
        try:
            return self._output.write(content)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """Do nothing, since the file's owner flushes it."""


def _open_pipe() -> tuple[BufferedReader, IO[bytes]]:
    """Return the reading and the writing end of a new pipe."""
    read_descriptor, write_descriptor = os.pipe()
    return os.fdopen(read_descriptor, "rb"), os.fdopen(write_descriptor, "wb")
