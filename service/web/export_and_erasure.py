"""The page on which a person exports their data or erases their account."""

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from core.errors import Unauthenticated
from service.web.request_context import Context, RequestContext, build_download_headers
from tenancy.lifecycle.erasure import ErasureReceipt
from tenancy.lifecycle.operations.erasure import erase_my_account
from tenancy.lifecycle.operations.export import export_my_data
from tenancy.lifecycle.operations.receipts import repeat_erasure_receipt

router = APIRouter()

_RECORDS_PER_CALL = 1000


@router.get("/leave")
def show_export_and_erasure(context: Context) -> Response:
    """Show the "Export and erasure" page."""
    return context.render("leave.html")


@router.get("/leave/export")
def download_export(context: Context) -> Response:
    """Stream every row about the person as a JSON Lines download."""
    # A refusal must come before the first byte of the stream.
    context.call(export_my_data, limit=1)
    records = context.items(export_my_data, limit=_RECORDS_PER_CALL)
    lines = (f"{record.model_dump_json()}\n" for record in records)
    return StreamingResponse(lines, headers=build_download_headers("quadrangle.jsonl"), media_type="application/jsonl")


@router.post("/leave")
def submit_erasure_form(context: Context) -> Response:
    """Erase the person's account, and show the receipt."""
    with context.catch_problem():
        return context.render_public("erased.html", receipt=_erase_once(context))
    return show_export_and_erasure(context)


def _erase_once(context: RequestContext) -> ErasureReceipt:
    """Erase the account and return the receipt, also to a second click, whose token the first click has erased."""
    email = context.form.get("email", "")
    try:
        return context.call_once(erase_my_account, email=email)
    except Unauthenticated:
        if not (context.token and context.idempotency_key):
            raise
        return context.call(repeat_erasure_receipt, email=email, token=context.token, key=context.idempotency_key)
