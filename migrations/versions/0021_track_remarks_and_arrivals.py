"""Track the remarks that were matched to topics, and the meetings that have arrived."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    """Create the tables of matched remarks and of meetings' arrivals, and note from when each consent is matched."""
    op.add_column("consents", sa.Column("matches_from", sa.DateTime(timezone=True), nullable=True))
    op.create_table(
        "remarks",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("event_id", sa.String(), nullable=False),
        sa.Column("person_id", sa.String(), nullable=False),
        sa.Column("period", sa.String(), nullable=False),
        sa.Column("topics", sa.JSON(), nullable=False),
        sa.Column("read_by_model", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_remarks_event_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("fk_remarks_person_id")),
        sa.PrimaryKeyConstraint("event_id", name=op.f("pk_remarks")),
    )
    op.create_index(op.f("ix_remarks_person_id"), "remarks", ["person_id"])
    op.create_table(
        "meeting_arrivals",
        sa.Column("org_id", sa.String(), nullable=False),
        sa.Column("event_id", sa.String(), nullable=False),
        sa.Column("person_id", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("wait_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("run_id", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["event_id"], ["events.id"], name=op.f("fk_meeting_arrivals_event_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("fk_meeting_arrivals_person_id")),
        sa.PrimaryKeyConstraint("event_id", name=op.f("pk_meeting_arrivals")),
    )
    op.create_index(op.f("ix_meeting_arrivals_person_id"), "meeting_arrivals", ["person_id"])
    op.create_index(op.f("ix_meeting_arrivals_run_id"), "meeting_arrivals", ["run_id"])
