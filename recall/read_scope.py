"""The passages that one call may see. Every query of the index goes through a `ReadScope`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Select
from sqlmodel import and_, bindparam, case, col, or_

from core.database import TenantSession
from policy.access import list_readable_stores
from policy.call import Call
from policy.caller import GUEST, StoreAccess
from policy.resources import within_folders
from recall.models import GraphTotal, Mention, Passage
from recall.terms import partition_id

# A table with the columns by which rights and validity are checked.
ScopedTable = type[Passage] | type[GraphTotal]


@dataclass(frozen=True)
class ReadScope:
    """The stores that a caller may read, as SQL conditions on passages.

    `withheld` names the vaults that residency keeps from the caller. `filters` are further conditions that the caller
    asked for, such as a tag or a period. `includes_ended` admits the passages that are no longer current.
    """

    stores: Sequence[StoreAccess]
    withheld: list[str]
    sees_private: bool
    now: datetime
    filters: tuple[ColumnElement[bool], ...] = ()
    includes_ended: bool = False

    @classmethod
    def for_caller(cls, call: Call, scope: Iterable[str] | None = None) -> "ReadScope":
        """Return everything that the caller may read, or only the vaults that `scope` names."""
        stores, withheld = list_readable_stores(call.caller, scope)
        call.use_stores(store.id for store in stores)
        return cls(stores=stores, withheld=withheld, sees_private=call.caller.sees_private, now=call.now)

    def where(self, *filters: ColumnElement[bool]) -> "ReadScope":
        """Return a copy of this scope with more filters."""
        return replace(self, filters=self.filters + filters)

    @property
    def partitions(self) -> list[str]:
        """The ids of the index partitions that the caller may read."""
        partitions = [partition_id(store.id, private=False) for store in self.stores]
        for store in self.stores:
            if store.is_personal and self.sees_private:
                partitions.append(partition_id(store.id, private=True))
        return partitions

    @property
    def vault_names(self) -> dict[str, str]:
        """The name of each store, by the store's id."""
        return {store.id: store.name for store in self.stores}

    @property
    def personal_store_id(self) -> str | None:
        """The id of the caller's personal store, or None if the scope lacks that store."""
        return next((store.id for store in self.stores if store.is_personal), None)

    @property
    def is_folder_limited(self) -> bool:
        """Whether the caller may read only some folders of any store."""
        return any(store.folders is not None for store in self.stores)

    @property
    def is_narrowed(self) -> bool:
        """Whether filters or folder limits make the scope smaller than its whole partitions."""
        return bool(self.filters) or self.is_folder_limited

    @cached_property
    def readable(self) -> ColumnElement[bool]:
        """The condition that the caller may read a passage. It ignores the filters."""
        return _build_readable_condition(self.stores, self.sees_private)

    @cached_property
    def condition(self) -> ColumnElement[bool]:
        """The condition that a passage is readable, passes the filters and, if it is a fact, is valid now."""
        is_valid = _build_validity_condition(self.now, self.sees_private, includes_ended=self.includes_ended)
        return and_(self.readable, is_valid, *self.filters)

    @cached_property
    def unindexed_condition(self) -> ColumnElement[bool]:
        """The same as `condition`, for a query that finds its passages by another index and only checks them."""
        return _hide_from_planner(self.condition)

    def has_ended(self, passage: Passage) -> bool:
        """Return whether a passage is no longer current for the caller."""
        until = passage.until if self.sees_private else passage.shared_until
        return until is not None and until <= self.now

    def match_totals(self, table: type[GraphTotal]) -> ColumnElement[bool]:
        """Return the condition that a row of the stored graph is readable and, if it is a fact's, is valid now."""
        readable = match_readable_totals(table, self.stores, self.sees_private)
        return and_(readable, _build_validity_condition(self.now, self.sees_private, table))

    def match_mentions(self, keys: Iterable[str]) -> ColumnElement[bool]:
        """Return the condition that a mention has one of these name keys and is in one of the scope's stores.

        Other people's stores hold the same names, so naming the stores keeps the query from scanning their mentions.
        """
        return and_(col(Mention.store_id).in_(self.vault_names), col(Mention.key).in_(list(keys)))

    def fetch_rows(self, db: TenantSession, query: Select[Any], **parameters: object) -> Sequence[Any]:
        """Run a module-level query with `unindexed_condition` added, and return its rows.

        Building a statement costs more than running it, so the statement is cached unless the scope has filters.
        """
        if self.filters:
            return db.run_without_orm(query.where(self.unindexed_condition), **parameters)
        checked_query = _build_checked_query(query, tuple(self.stores), self.sees_private, self.includes_ended)
        return db.run_without_orm(checked_query, now=self.now, **parameters)


def match_readable_totals(
    table: type[GraphTotal], stores: Sequence[StoreAccess], sees_private: bool
) -> ColumnElement[bool]:
    """Return the condition that a row of the stored graph is in one of these stores, and within the rights there."""
    is_readable = _hide_from_planner(_build_readable_condition(stores, sees_private, table))
    return and_(col(table.store_id).in_([store.id for store in stores]), is_readable)


@lru_cache(maxsize=1024)
def _build_checked_query(
    query: Select[Any], stores: tuple[StoreAccess, ...], sees_private: bool, includes_ended: bool
) -> Select[Any]:
    """Add an unfiltered scope's `unindexed_condition` to a query, with the time left as the parameter `now`."""
    is_valid = _build_validity_condition(bindparam("now"), sees_private, includes_ended=includes_ended)
    condition = and_(_build_readable_condition(stores, sees_private), is_valid)
    return query.where(_hide_from_planner(condition))


def _build_readable_condition(
    stores: Sequence[StoreAccess], sees_private: bool, table: ScopedTable = Passage
) -> ColumnElement[bool]:
    """Build the condition that a passage is in one of these stores, and within the caller's rights there."""
    whole_store_ids = []
    folder_conditions = []
    for store in stores:
        if store.folders is None:
            whole_store_ids.append(store.id)
        else:
            in_allowed_folder = or_(table.origin != "page", within_folders(table.source, store.folders))
            folder_conditions.append(and_(table.store_id == store.id, in_allowed_folder))
    condition = or_(col(table.store_id).in_(whole_store_ids), *folder_conditions)

    granted_store_ids = [store.id for store in stores if store.role == GUEST]
    if granted_store_ids:
        # A page with a channel comes from a connector, and a grant does not cover such pages.
        covered_by_grant = or_(col(table.store_id).not_in(granted_store_ids), col(table.channel).is_(None))
        condition = and_(condition, covered_by_grant)
    if not sees_private:
        condition = and_(condition, ~col(table.private))
    return condition


def _build_validity_condition(
    now: datetime | BindParameter[datetime],
    sees_private: bool,
    table: ScopedTable = Passage,
    *,
    includes_ended: bool = False,
) -> ColumnElement[bool]:
    """Build the condition that leaves out what has ended for the caller, and facts that have not yet begun."""
    until = col(table.until if sees_private else table.shared_until)
    has_begun = or_(table.origin != "fact", col(table.at) <= now)
    if includes_ended:
        return has_begun
    return and_(has_begun, or_(until.is_(None), until > now))


def _hide_from_planner(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Wrap a condition so that the query planner uses no index for it.

    The planner would otherwise start from every passage of a store.
    """
    return case((condition, 1), else_=0) == 1
