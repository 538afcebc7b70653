"""The page on which a person purges texts and files from their own vault's history."""

from fastapi import APIRouter, Response

from service.web.request_context import Context
from service.web.vaults import render_in_vault
from vaults.operations.purging import purge_my_vault

router = APIRouter()


@router.get("/purge")
def show_purge(context: Context) -> Response:
    """Show the form for a purge."""
    return render_in_vault(context, "purge.html", "me", result=None)


@router.post("/purge")
def submit_purge_form(context: Context) -> Response:
    """Purge the texts and paths in the form, and show how many commits changed."""
    texts = _split_lines(context.form.get("texts", ""))
    paths = _split_lines(context.form.get("paths", ""))
    with context.catch_problem():
        result = context.call_once(purge_my_vault, texts=texts, paths=paths)
        return render_in_vault(context, "purge.html", "me", result=result)
    return show_purge(context)


def _split_lines(text: str) -> list[str]:
    """Return the lines of a field that are not blank, without the spaces around them."""
    return [line.strip() for line in text.split("\n") if line.strip()]
