"""The backup file: a tar stream compressed with Zstandard, and optionally encrypted with age.

Its first member is the manifest, and its last member lists the SHA-256 of each of the others.
"""

import errno
import hashlib
import io
import os
import sys
import tarfile
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from backups.encryption import Identity, Recipient, decrypting, encrypting
from core.disk import fsync_path
from core.errors import Conflict, Invalid

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A file in the archive: its name and its content.
Member = tuple[str, IO[bytes]]

MANIFEST_NAME = "quadrangle-backup.json"

_CHECKSUMS_NAME = "SHA256SUMS"
_CHUNK_BYTES = 1024 * 1024
_MAX_MEMBER_BYTES_IN_MEMORY = 8 * _CHUNK_BYTES
_NO_HARD_LINKS_ERRNOS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


def write(file: Path, members: Iterable[Member], recipients: Sequence[Recipient] = ()) -> None:
    """Write the members and their checksums to a new backup file, encrypted if there are recipients.

    The file appears whole or not at all, only its owner can read it, and it never replaces another file.
    """
    _check_can_create(file)
    descriptor, partial_name = tempfile.mkstemp(dir=file.parent, prefix=".quadrangle-", suffix=".partial")
    partial_file = Path(partial_name)
    try:
        with (
            os.fdopen(descriptor, "wb") as output,
            encrypting(output, recipients) as plain_output,
            zstd.open(plain_output, "wb", options={zstd.CompressionParameter.checksum_flag: 1}) as compressor,
            tarfile.open(fileobj=compressor, mode="w|") as tar,
            tempfile.TemporaryFile() as checksums,
        ):
            for name, content in members:
                checksums.write(_build_checksum_line(name, content))
                _add_member(tar, name, content)
            _add_member(tar, _CHECKSUMS_NAME, checksums)
        fsync_path(partial_file)
        _move_into_place(partial_file, file)
    finally:
        partial_file.unlink(missing_ok=True)
    fsync_path(file.parent)


def read(file: Path, scratch: Path | None = None, identities: Sequence[Identity] = ()) -> Generator[Member]:
    """Yield each member of a backup file, spooling large ones in the folder `scratch`.

    The checksums come last, so the members are known to be sound only once the iteration ends without `Invalid`.
    A member's name is untrusted: match it against patterns, and never open it as a path.
    """
    expected_checksums = hashlib.sha256()
    seen_manifest = False
    checksums_match = False
    spool_folder = str(scratch) if scratch else None
    try:
        with (
            decrypting(file, identities) as plain,
            zstd.open(plain) as stream,
            tarfile.open(fileobj=stream, mode="r|") as tar,
        ):
            while header := tar.next():
                _drop_cached_headers(tar)
                # The manifest comes first and only there, and nothing follows the checksums.
                is_in_order = (header.name == MANIFEST_NAME) != seen_manifest and not checksums_match
                if not is_in_order or not header.isreg():
                    raise tarfile.ReadError
                seen_manifest = True
                source = tar.extractfile(header)
                assert source is not None
                if header.name == _CHECKSUMS_NAME:
                    checksums_match = _hash_content(source) == expected_checksums.hexdigest()
                    continue
                with closing(tempfile.SpooledTemporaryFile(_MAX_MEMBER_BYTES_IN_MEMORY, dir=spool_folder)) as content:
                    content.writelines(_read_chunks(source))
                    expected_checksums.update(_build_checksum_line(header.name, content))
                    content.seek(0)
                    yield header.name, content
            if _has_trailing_data(stream) or not checksums_match:
                raise tarfile.ReadError
    except (tarfile.TarError, zstd.ZstdError, EOFError):
        problem = "is damaged or cut short"
        if not seen_manifest:
            problem = f"is not a Quadrangle backup, or {problem}"
        raise Invalid(f"{file} {problem}. Use another copy, or an earlier backup.") from None


def _check_can_create(file: Path) -> None:
    """Raise `Conflict` if the file exists or its folder does not."""
    if os.path.lexists(file):
        raise Conflict(f"{file} exists, and a backup never replaces a file. Choose another name.")
    if not file.parent.is_dir():
        raise Conflict(f"The folder {file.parent} does not exist. Make it first.")


def _move_into_place(partial_file: Path, file: Path) -> None:
    """Give the finished file its final name, unless another file has taken that name.

    A hard link fails atomically if the name is taken, so a rename is only for file systems without hard links.
    """
    try:
        os.link(partial_file, file)
    except OSError as error:
        _check_can_create(file)
        if error.errno not in _NO_HARD_LINKS_ERRNOS:
            raise
        partial_file.rename(file)


def _add_member(tar: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    """Append one file to the tar stream."""
    header = tarfile.TarInfo(name)
    header.size = content.seek(0, io.SEEK_END)
    header.mode = 0o600
    content.seek(0)
    tar.addfile(header, content)
    _drop_cached_headers(tar)


def _drop_cached_headers(tar: tarfile.TarFile) -> None:
    """Free the headers that tarfile keeps even for a stream, so that memory does not grow with the backup."""
    tar.members.clear()  # type: ignore[attr-defined]


def _has_trailing_data(stream: io.BufferedIOBase) -> bool:
    """Read the rest of the stream, and return whether it holds anything other than tar's zero padding."""
    return any(any(chunk) for chunk in _read_chunks(stream))


def _build_checksum_line(name: str, content: IO[bytes]) -> bytes:
    """Return a member's line for the checksum file, in the format of `sha256sum`."""
    content.seek(0)
    return f"{_hash_content(content)}  {name}\n".encode(errors="replace")


def _hash_content(content: IO[bytes]) -> str:
    """Return the SHA-256, in hexadecimal, of what remains to be read from a file."""
    digest = hashlib.sha256()
    for chunk in _read_chunks(content):
        digest.update(chunk)
    return digest.hexdigest()


def _read_chunks(content: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """Yield the rest of a file, a megabyte at a time."""
    while chunk := content.read(_CHUNK_BYTES):
        yield chunk
