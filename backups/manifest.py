"""The description that comes with a copy of a store, and the check that this server may take that copy."""

from pathlib import Path

from pydantic import AwareDatetime, BaseModel

import migrations
from core.errors import Residency

BACKUP_FORMAT = 1


class ManifestHeader(BaseModel):
    """The part of a manifest that every later format must keep, so that this version can recognize a newer backup."""

    format: int


class Manifest(ManifestHeader):
    """The description of a backup, or of the rows that a move copies.

    `revision` is the schema revision of the rows. `zones` are the zones that all the stores allow, or None if there are
    no stores. `counters` has the last id that each auto-incrementing table gave out. `revocation_log` is where the
    server kept that log, in which the backup's mark has the id `mark_id`. The first release wrote neither.
    """

    revision: str
    taken_at: AwareDatetime
    zones: list[str] | None
    counters: dict[str, int]
    revocation_log: Path | None = None
    mark_id: str | None = None

    def check_loadable(self, server_zone: str) -> None:
        """Raise unless this version can open the rows' revision, and all the stores may be in the server's zone.

        Call this before writing any row, since a row that is rolled back has still been on this zone's disks.
        """
        migrations.check_revision(self.revision)
        if self.zones is not None and server_zone not in self.zones:
            raise Residency(
                f"This server's zone is {server_zone}, and the only zones in which all these stores may be are: "
                f"{', '.join(self.zones) or 'none'}. Use a server there, or have the owners allow this zone first."
            )
