"""Which server to call and with which token: the environment's, else the saved profile's."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from quadrangle import files
from quadrangle.errors import QuadrangleError


@dataclass(frozen=True)
class Profile:
    """`own` says that the token was made for this profile, so nothing else depends on it."""

    url: str
    token: str = field(repr=False)
    own: bool = False


def location() -> Path:
    return files.config_folder() / "profile.json"


def current() -> Profile:
    url, token = os.environ.get("QUADRANGLE_URL", "").rstrip("/"), os.environ.get("QUADRANGLE_TOKEN")
    if url and token:
        return Profile(url, token)
    saved = read()
    # A saved token goes only to the server that it was saved for.
    if saved is None or url not in ("", saved.url):
        raise QuadrangleError(
            "unauthenticated", "Run `quadrangle login URL`, or set both QUADRANGLE_URL and QUADRANGLE_TOKEN."
        )
    return Profile(saved.url, token or saved.token)


def save(profile: Profile) -> None:
    """Only its owner can read the file, from the moment it exists."""
    files.write(location(), json.dumps(asdict(profile)).encode())


def read() -> Profile | None:
    try:
        fields = json.loads(location().read_bytes())
        return Profile(str(fields["url"]), str(fields["token"]), fields.get("own") is True)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise QuadrangleError("invalid", f"{location()} is damaged. Run `quadrangle login URL` again.") from None
