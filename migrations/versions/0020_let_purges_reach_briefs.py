"""Let a personal vault be purged, and link stored briefs to the pages and proposals that they cite.

The links belong to each brief as a whole, so a brief from before this revision goes whole when a purge reaches it.
"""

import hashlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

_BRIEFS = sa.table(
    "briefs",
    *map(sa.column, ("org_id", "id", "person_id", "team_id")),
    sa.column("sections", sa.JSON()),
    sa.column("summary", sa.JSON()),
)
_TEAMS = sa.table("teams", *map(sa.column, ("org_id", "id", "slug")))
_PROVENANCE = sa.table(
    "provenance",
    *map(sa.column, ("org_id", "derived_id", "rank", "store_id", "derived_kind", "source_kind", "source_id")),
)


def upgrade() -> None:
    """Change the foreign key, and then add the links."""
    # No table refers to `purged`, so SQLite may rebuild it.
    with op.batch_alter_table("purged") as purged:
        purged.drop_constraint("fk_purged_store_id", type_="foreignkey")
        purged.create_foreign_key("fk_purged_store_id", "stores", ["store_id"], ["id"])

    connection = op.get_bind()
    team_ids = {(team.org_id, team.slug): team.id for team in connection.execute(sa.select(_TEAMS))}
    for brief_id in connection.scalars(sa.select(_BRIEFS.c.id)).all():
        brief = connection.execute(sa.select(_BRIEFS).where(_BRIEFS.c.id == brief_id)).one()
        link_count = sa.select(sa.func.count()).where(_PROVENANCE.c.derived_id == brief_id)
        first_rank = connection.execute(link_count).scalar_one()
        store_id = brief.person_id or brief.team_id
        derived = {"org_id": brief.org_id, "store_id": store_id, "derived_kind": "brief", "derived_id": brief_id}
        links = []
        for rank, (kind, source_id) in enumerate(sorted(_list_cited_sources(brief, team_ids)), first_rank):
            links.append(derived | {"rank": rank, "source_kind": kind, "source_id": source_id})
        if links:
            op.bulk_insert(_PROVENANCE, links)


def _list_cited_sources(brief: Any, team_ids: dict[tuple[str, str], str]) -> set[tuple[str, str]]:
    """Return the kind and the id of each page and each proposal that a brief cites."""
    lines = list(brief.summary)
    for section in brief.sections:
        lines += section["lines"]
    sources = set()
    for line in lines:
        for cited in line["sources"]:
            if cited["origin"] == "proposal":
                sources.add(("proposal", cited["id"]))
            elif cited["origin"] == "page":
                store_id = team_ids.get((brief.org_id, cited["vault"]), brief.person_id)
                page_id = hashlib.blake2b(f"{store_id}/{cited['path']}".encode(), digest_size=16).hexdigest()
                sources.add(("page_history", page_id))
    return sources
