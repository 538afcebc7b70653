"""Which server to call and with which token: the environment's, else the saved profile's."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from platformdirs import user_config_path

from quadrangle.errors import QuadrangleError


@dataclass(frozen=True)
class Profile:
    url: str
    token: str = field(repr=False)


def location() -> Path:
    return user_config_path("quadrangle") / "profile.json"


def current() -> Profile:
    url, token = os.environ.get("QUADRANGLE_URL", "").rstrip("/"), os.environ.get("QUADRANGLE_TOKEN")
    if url and token:
        return Profile(url, token)
    saved = _saved()
    # A saved token goes only to the server that it was saved for.
    if saved is None or url not in ("", saved.url):
        raise QuadrangleError(
            "unauthenticated", "Run `quadrangle login URL`, or set both QUADRANGLE_URL and QUADRANGLE_TOKEN."
        )
    return Profile(saved.url, token or saved.token)


def save(profile: Profile) -> None:
    """Only its owner can read the file, from the moment it exists."""
    location().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=location().parent, delete=False) as fresh:
        json.dump(asdict(profile), fresh)
    Path(fresh.name).replace(location())


def _saved() -> Profile | None:
    try:
        fields = json.loads(location().read_bytes())
        return Profile(str(fields["url"]), str(fields["token"]))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise QuadrangleError("invalid", f"{location()} is damaged. Run `quadrangle login URL` again.") from None
