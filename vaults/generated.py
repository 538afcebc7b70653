"""Pages of the personal vault that another feature renders. They are never committed, so forgetting reaches them."""

from dataclasses import dataclass, field

from policy.call import Call

FOLDER = "generated"


@dataclass
class Generating:
    """Announced for a path in the folder that git does not have. An answer sets `content`."""

    call: Call
    path: str
    content: str | None = None


@dataclass
class ListingGenerated:
    """Announced when the folder is listed. An answer adds to `paths`."""

    call: Call
    paths: list[str] = field(default_factory=list)


def covers(call: Call, path: str) -> bool:
    return call.store.personal and f"{path}/".startswith(f"{FOLDER}/")


def content_of(call: Call, path: str) -> str | None:
    generating = Generating(call, path)
    if covers(call, path):
        call.runtime.announce(generating)
    return generating.content


def paths_in(call: Call, folder: str) -> list[str]:
    listing = ListingGenerated(call)
    if covers(call, folder):
        call.runtime.announce(listing)
    return [path for path in listing.paths if path.startswith(f"{folder}/") and call.store.covers(path)]
