"""Store the wiki's summaries in place of stubs, and record corrected notes and chosen time zones."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    """Create the summaries, add the two columns, and drop the stubs, since every name now has a page."""
    op.create_table(
        "summaries",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("store_id", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("has_private_words", sa.Boolean(), nullable=False),
        sa.Column("statements", sa.JSON(), nullable=False),
        sa.Column("author", sa.String(), nullable=True),
        sa.Column("written_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("sources_hash", sa.String(), nullable=True),
        sa.Column("checked_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["store_id"], ["stores.id"], name=op.f("fk_summaries_store_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_summaries")),
        sa.UniqueConstraint("store_id", "key", "private", name=op.f("uq_summaries_store_id_key_private")),
    )
    op.drop_table("stubs")
    op.add_column("events", sa.Column("corrected_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("people", sa.Column("has_time_zone", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE people SET has_time_zone = true WHERE time_zone <> 'UTC'")
