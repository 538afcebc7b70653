"""The revocation of a proposal that its author withdrew."""

from typing import ClassVar

from policy.revocations import StoreRevocation


class Withdrawal(StoreRevocation, frozen=True):
    """A withdrawn draft or proposal. The store is its author's, since a draft is private."""

    kind: ClassVar[str] = "proposal withdrawn"

    id: str
