"""Record when a token was first given private content, and which drafts such a token wrote."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    """Add the two columns. No stored token or draft is marked."""
    op.add_column("tokens", sa.Column("private_read_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("drafts", sa.Column("private", sa.Boolean(), nullable=False, server_default=sa.false()))
