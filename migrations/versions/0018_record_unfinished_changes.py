"""Add the table of the changes that are being written in steps."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    """Create the table, which starts empty."""
    op.create_table(
        "unfinished_changes",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("store_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("completes_call", sa.Boolean(), nullable=False),
        sa.Column("retry_id", sa.String(), nullable=True),
        sa.Column("entry", sa.JSON(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("store_id", name=op.f("pk_unfinished_changes")),
    )
