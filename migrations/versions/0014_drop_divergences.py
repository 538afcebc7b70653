"""Drop the record of fetches that might precede a rebase, since a proposal's file now names its own revision."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    """Drop the table, which holds only commit ids."""
    op.drop_table("divergences")
