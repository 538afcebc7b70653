"""Where the client keeps its files, and how it writes them."""

import os
from pathlib import Path


def config_folder() -> Path:
    from platformdirs import user_config_path

    return user_config_path("quadrangle")


def state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("quadrangle")


def write(path: Path, content: bytes, mode: int = 0o600, *, durable: bool = True) -> None:
    """All or nothing, with `mode` from the moment that it exists, and if `durable` on disk when it returns."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    fresh = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(fresh, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        fresh.replace(path)
    finally:
        fresh.unlink(missing_ok=True)
