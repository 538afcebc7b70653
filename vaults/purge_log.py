"""Describes a purge for the revocation log without its texts or paths, and finds those again in a restored backup.

A text is logged as the places where it stood: the hash of a file version or a remark, and a position in it. A backup
that holds the text has one of those places, because history only grows between purges.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import ClassVar, NamedTuple

from policy import revocations
from policy.call import Call
from policy.revocations import StoreRevocation
from vaults import purging
from vaults.paths import make_page_id
from vaults.vault import CommitLanded, Vault

_DIGEST_BYTES = 16


class Place(NamedTuple):
    """Where a purged text stood: the hash of the content around it, and its span of bytes there."""

    digest: str
    start: int
    end: int


class Purge(StoreRevocation, frozen=True):
    """A purge of a vault.

    Attributes:
        places: The first place of each text in each file version, commit or remark.
        path_ids: The hash of each path.
        object_ids: The commits and file versions that are gone, and that no push may bring back.
    """

    kind: ClassVar[str] = "purge"

    places: list[Place]
    path_ids: list[str]
    object_ids: list[str]


@dataclass(frozen=True)
class StoredTextsRequest:
    """The domain event that asks other features for all the texts and paths that a purge of the vault would search."""

    call: Call
    texts: list[str] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)


def find_places(vault: Vault, texts: Sequence[str]) -> list[Place]:
    """Return the places of texts that are about to be purged."""
    encoded_texts = [text.encode() for text in texts]
    places = set()
    for content in _read_contents(vault) if texts else ():
        for text in encoded_texts:
            start = content.find(text)
            if start >= 0:
                places.add(Place(_hash(content), start, start + len(text)))
    return sorted(places)


def record_purge(event: CommitLanded) -> None:
    """Finish and log a purge, if the commit that landed is one."""
    note = event.notes.get(purging.PURGE_NOTE_KEY)
    if not note:
        return
    purging.drop_purged(event.db, event.store_id, note["gone"])
    path_ids = [make_page_id(event.store_id, path) for path in note["paths"]]
    # A purge that a crash of the first release interrupted has no places.
    places = note.get("places", [])
    revocations.record(
        event.db, Purge(store_id=event.store_id, places=places, path_ids=path_ids, object_ids=note["gone"])
    )


def find_texts(vault: Vault, purge: Purge) -> list[str]:
    """Return those of a logged purge's texts that the vault has."""
    places_by_digest = defaultdict(list)
    for place in purge.places:
        places_by_digest[place.digest].append(place)
    texts = set()
    for content in _read_contents(vault) if purge.places else ():
        for place in places_by_digest.get(_hash(content), ()):
            texts.add(content[place.start : place.end].decode())
    return sorted(texts)


def find_paths(vault: Vault, purge: Purge) -> list[str]:
    """Return those of a logged purge's files and folders that the vault, or a proposal for it, has ever had."""
    files = _request_stored_texts(vault.call).paths
    files.update(version.path for version in purging.list_file_versions(vault.repository))
    candidates = set(files)
    for file in files:
        candidates.update(str(folder) for folder in PurePosixPath(file).parents)
    path_ids = set(purge.path_ids)
    return sorted(path for path in candidates if make_page_id(purge.store_id, path) in path_ids)


def _read_contents(vault: Vault) -> Iterator[bytes]:
    """Yield each object in the vault's history, and each text that other features keep about the vault."""
    for _, content in purging.read_all_objects(vault.repository):
        yield content
    for text in _request_stored_texts(vault.call).texts:
        yield text.encode()


def _request_stored_texts(call: Call) -> StoredTextsRequest:
    """Return the other features' answer about the call's vault."""
    request = StoredTextsRequest(call)
    call.runtime.publish(request)
    return request


def _hash(content: bytes) -> str:
    """Return the hash by which a place names its content."""
    return hashlib.blake2b(content, digest_size=_DIGEST_BYTES).hexdigest()
