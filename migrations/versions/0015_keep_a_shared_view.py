"""Add the columns that say how things stand without private statements, and why a row is private or shared."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

# Each new column of the shared view, with its table and the column that it starts as a copy of.
_SHARED_VIEW = (
    ("facts", "ends_at", sa.DateTime(timezone=True)),
    ("facts", "disputes", sa.String()),
    ("decisions", "replaced_by", sa.String()),
    ("decisions", "repeat_of", sa.String()),
    ("commitments", "replaced_by", sa.String()),
    ("passages", "until", sa.DateTime(timezone=True)),
    ("name_totals", "until", sa.DateTime(timezone=True)),
    ("edge_totals", "until", sa.DateTime(timezone=True)),
)
_DERIVED_TABLES = ("events", "facts", "decisions", "commitments", "completions", "entities", "tasks", "briefs")


def upgrade() -> None:
    """Add the columns. The worker corrects the shared view of stored facts when it rebuilds a store's names."""
    for table, column, column_type in _SHARED_VIEW:
        op.add_column(table, sa.Column(f"shared_{column}", column_type, nullable=True))
        op.execute(f"UPDATE {table} SET shared_{column} = {column} WHERE {column} IS NOT NULL")
    for table in _DERIVED_TABLES:
        op.add_column(table, sa.Column("inherits_privacy", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("events", sa.Column("privacy_choice", sa.String(), nullable=True))
