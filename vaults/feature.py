"""What vaults offer to the service."""

from core.models import Holding
from policy.feature import Feature, operations_in
from recall.index import Rebuilding
from tenancy.operations.leaving import Erasing
from vaults.models import Head, Intent, Link, Page
from vaults.operations import lifecycle, pages, transport

FEATURE = Feature(
    operations=operations_in(lifecycle, pages, transport),
    holdings=[Holding(table, person="store_id", derived=True) for table in (Head, Page, Link, Intent)],
    hooks={Erasing: lifecycle.erase_personal_vault, Rebuilding: lifecycle.rebuild_pages},
    startup=["vaults.heal"],
    daily=["vaults.tidy"],
)
