"""Request model jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    """Create the table of requests for model jobs."""
    op.create_table(
        "requested_jobs",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("store_id", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.String(), nullable=True),
        sa.Column("token_id", sa.String(), nullable=True),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("max_chars", sa.Integer(), nullable=True),
        sa.Column("input_hash", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["store_id"], ["stores.id"], name=op.f("fk_requested_jobs_store_id")),
        sa.PrimaryKeyConstraint("store_id", "type", "subject", "private", name=op.f("pk_requested_jobs")),
    )
    op.create_index(op.f("ix_requested_jobs_job_id"), "requested_jobs", ["job_id"])
