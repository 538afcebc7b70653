"""Add the outbox of the revocation log, and the table of the commits that a restore lost."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    """Create the tables, which start empty."""
    op.create_table(
        "revocation_outbox",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry", sa.String(), nullable=False),
        sa.Column("logged", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_revocation_outbox")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_revocation_outbox_org_id_logged"), "revocation_outbox", ["org_id", "logged"])
    op.create_table(
        "lost_commits",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("store_id", sa.String(), nullable=False),
        sa.Column("commit", sa.String(), nullable=False),
        sa.Column("is_marker", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["store_id"], ["stores.id"], name=op.f("fk_lost_commits_store_id")),
        sa.PrimaryKeyConstraint("store_id", "commit", name=op.f("pk_lost_commits")),
    )
