"""What SQL knows of each repository. Heads, pages, links and names can be rebuilt from git."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index

from core.ids import new_id
from core.models import TenantTable
from policy.caller import Caller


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

    def is_closed_to(self, caller: Caller) -> bool:
        return (self.locked and caller.kind == "agent") or (self.private and not caller.sees_private)


class Link(TenantTable, table=True):
    """A link as written. It is resolved on reading, since its target changes as other pages come and go."""

    __tablename__ = "links"
    __table_args__ = (Index(None, "store_id", "name"),)

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    path: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    target: str
    name: str


class Name(TenantTable, table=True):
    """What else a link can name: a page's alias, or an attachment's file name."""

    __tablename__ = "link_names"
    __table_args__ = (Index(None, "store_id", "name"),)

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    path: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    alias: bool


class Allowance(TenantTable, table=True):
    """A steward's word that one secret is only an example."""

    __tablename__ = "allowances"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    fingerprint: str = Field(primary_key=True)
    person_id: str = Field(foreign_key="people.id")
    reason: str | None
    at: datetime


class Refusal(TenantTable, table=True):
    """A person's latest refused push to a vault. Stewards see its secrets' places once the person has `asked`.

    `pages` are its changes from `base` without their secrets, where None deletes, and `left` the paths not kept.
    """

    __tablename__ = "refusals"

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id", index=True)
    person_id: str = Field(foreign_key="people.id", index=True)
    at: datetime
    detail: str
    secrets: list[dict[str, Any]] = Field(sa_type=JSON)
    base: str | None
    pages: dict[str, str | None] = Field(sa_type=JSON)
    left: list[str] = Field(sa_type=JSON)
    asked: bool = False
    rescued: bool = False


class Divergence(TenantTable, table=True):
    """A token fetched while its clone had the commit `unpushed`, and had the vault as far as `base`."""

    __tablename__ = "divergences"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    token_id: str = Field(primary_key=True)
    person_id: str = Field(foreign_key="people.id", index=True)
    unpushed: str
    base: str | None


class Mirror(TenantTable, table=True):
    """`remote` names one of the operator's. `commit` is the last that reached it."""

    __tablename__ = "mirrors"

    store_id: str = Field(primary_key=True, foreign_key="teams.id")
    remote: str
    commit: str | None = None
    tried_at: datetime | None = None
    failure: str | None = None


class Purged(TenantTable, table=True):
    """A commit or a file's version that a purge took out of history, and that no push may bring back."""

    __tablename__ = "purged"

    store_id: str = Field(primary_key=True, foreign_key="teams.id")
    object_id: str = Field(primary_key=True)


class Intent(TenantTable, table=True):
    """Written before the ref moves and deleted with the SQL that follows. It holds all that finishing needs."""

    __tablename__ = "intents"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    commit: str
    entry: dict[str, Any] = Field(sa_type=JSON)
    retry_id: str | None
    notes: dict[str, Any] = Field(sa_type=JSON)


class Imported(TenantTable, table=True):
    """A file as it was when it was last imported. Comparing hashes tells which side has changed since."""

    __tablename__ = "imported_files"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    path: str = Field(primary_key=True)
    origin: str
    hash: str
    modified_at: datetime | None
