"""The page that shows the answer to a question. Its address has only an id, since proxies log addresses."""

from fastapi import APIRouter, Response

from context.operations.answers import ask, get_answer
from core.errors import NotFound
from service.web.item_cards import load_titles
from service.web.request_context import Context

router = APIRouter()


@router.get("/ask")
def show_question_form(context: Context) -> Response:
    """Show the form for a question."""
    return context.render("answer.html", answer=None, is_gone=False)


@router.post("/ask")
def submit_question_form(context: Context) -> Response:
    """Answer the person's question, and go to the answer's own address."""
    with context.catch_problem():
        answer = context.call(ask, question=context.field("question"))
        return context.redirect(f"/ask/{answer.id}")
    return show_question_form(context)


@router.get("/ask/{answer_id}")
def show_answer(context: Context, answer_id: str) -> Response:
    """Show the answer to an earlier question, from what the person may read now."""
    try:
        answer = context.call(get_answer, id=answer_id)
    except NotFound:
        page = context.render("answer.html", answer=None, is_gone=True)
        page.status_code = 404
        return page
    titles = load_titles(context, [citation.session for citation in answer.citations])
    return context.render("answer.html", answer=answer, titles=titles)
