"""What SQL knows of each repository. Git is the truth, and all but an intent can be rebuilt from it."""

from typing import Any

from sqlmodel import JSON, Field, Index

from core.models import TenantTable


class Head(TenantTable, table=True):
    """The commit that a vault's pages, links and passages reflect. Readers see the vault as of this commit."""

    __tablename__ = "heads"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    commit: str


class Page(TenantTable, table=True):
    """`name` is the file name as links match it."""

    __tablename__ = "pages"
    __table_args__ = (Index(None, "store_id", "name"),)

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    path: str = Field(primary_key=True)
    name: str
    title: str
    owner: str | None
    private: bool
    locked: bool
    tags: list[str] = Field(sa_type=JSON)


class Link(TenantTable, table=True):
    """A link as written. It is resolved on reading, since its target changes as other pages come and go."""

    __tablename__ = "links"
    __table_args__ = (Index(None, "store_id", "name"),)

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    path: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    target: str
    name: str


class Intent(TenantTable, table=True):
    """Written before the ref moves and deleted with the SQL that follows. It holds all that finishing needs."""

    __tablename__ = "intents"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    commit: str
    entry: dict[str, Any] = Field(sa_type=JSON)
    retry_id: str | None
    notes: dict[str, Any] = Field(sa_type=JSON)
