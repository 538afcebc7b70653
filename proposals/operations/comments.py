"""Commenting on a proposal. Agents may read comments but not write them, since only a person shares with a team."""

from pydantic import Field
from sqlmodel import func, select

from core import limits
from core.errors import Conflict
from core.schemas import ById, Done
from policy.call import Call
from policy.operation import operation
from proposals import access
from proposals.files import MAX_REMARK_CHARS
from proposals.models import Comment, Proposal
from vaults.screening import TeamScreener


class NewComment(ById):
    text: str = Field(pattern=r"\S", max_length=MAX_REMARK_CHARS)


@operation("proposals.comment", NewComment, "proposal.comment", access.proposal_resource, writes=True)
def comment_on_proposal(call: Call, args: NewComment) -> Done:
    """Comment on a proposal. The team and its agents can read the comment."""
    TeamScreener(call).check("text", args.text)
    with call.read() as db:
        if db.get(Proposal, args.id) is None:
            raise Conflict("A draft is private, so it has no discussion. Submit it first.")
    call.audit_entry.chain = call.store.id
    add_comment(call, args.id, args.text)
    return Done()


def add_comment(call: Call, proposal_id: str, text: str) -> None:
    """Add the caller's comment, which has been screened, to a proposal."""
    db = call.transaction()
    comment_count = db.exec(select(func.count()).where(Comment.proposal_id == proposal_id)).one()
    position = comment_count + 1
    limits.COMMENTS.check(position)
    db.add(Comment(proposal_id=proposal_id, author_id=call.caller.person_id, position=position, text=text, at=call.now))
