"""Logs the personal pages that an edit marks private, since a restore loses the edit and must not share them again."""

from collections.abc import Sequence
from typing import ClassVar

from sqlmodel import col, select

from core.database import TenantSession
from policy import revocations
from policy.revocations import StoreRevocation
from vaults.models import Page
from vaults.paths import make_page_id


class PagesHidden(StoreRevocation, frozen=True):
    """Pages that were shared, and have become private."""

    kind: ClassVar[str] = "pages hidden"

    page_ids: list[str]


def record_hiding(db: TenantSession, store_id: str, private_paths: Sequence[str]) -> None:
    """Log those of these pages that the index still has as shared. Call this before their rows are replaced."""
    page_ids = [make_page_id(store_id, path) for path in list_shared(db, store_id, private_paths)]
    if page_ids:
        revocations.record(db, PagesHidden(store_id=store_id, page_ids=page_ids))


def list_shared(db: TenantSession, store_id: str, page_paths: Sequence[str]) -> Sequence[str]:
    """Return those of the paths whose pages the index has as shared."""
    if not page_paths:
        return []
    query = select(Page.path).where(Page.store_id == store_id, col(Page.path).in_(page_paths), ~col(Page.private))
    return db.exec(query).all()
