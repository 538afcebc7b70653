"""What Alembic runs, on the connection that `migrations.config_for` gives it."""

from typing import Literal

from alembic import context
from sqlmodel import AutoString, SQLModel, UTCDateTime

_PLAIN_TYPES: dict[type, str] = {AutoString: "sa.String()", UTCDateTime: "sa.DateTime(timezone=True)"}


def _plain_type(kind: str, item: object, _: object) -> str | Literal[False]:
    """Write revisions in SQLAlchemy's own types, so that they never change with SQLModel."""
    return _PLAIN_TYPES.get(type(item), False) if kind == "type" else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    render_as_batch=True,
    render_item=_plain_type,
)
with context.begin_transaction():
    context.run_migrations()
