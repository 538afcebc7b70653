"""Reads a statement as an action item: the work, its owners, its deadline and whether it is done."""

import re
from datetime import date

from extraction.built_in.structure.markup import trim
from extraction.built_in.structure.owners import Assignment
from extraction.built_in.structure.statements import Context, Statement, states_something
from extraction.built_in.structure.subjects import find_topics, lead_with_topics, points_back
from extraction.built_in.structure.words import starts_with_personal_verb, starts_with_work_verb
from extraction.built_in.turns import MAX_NAME_CHARS
from extraction.results import Findings, FoundCommitment, FoundCompletion
from recall.dates import find_due_date

_MIN_WORDS_WITHOUT_SUBJECT = 2
_MIN_WORDS_WITHOUT_VERB = 3
_CONDITION = re.compile(r"\b(?:if|unless|maybe|perhaps)\b", re.IGNORECASE)
# After these verbs "if" means "whether".
_INQUIRY = re.compile(
    r"\b(?:check|see|ask|investigate|find out|figure out|discuss|determine|confirm|look|know|decide|verify|test)\b",
    re.I,
)
_POLITE_CONDITION = re.compile(r"\b(?:if|as) (?:possible|needed|necessary|required|any)\b", re.IGNORECASE)
_VAGUE_WORK = re.compile(r"do (?:every|some|any|no)thing|(?:continue|go|start|lead|work|present|return|run)\W*", re.I)
_DONE = re.compile(
    r"(?:[-\u2013\u2014:] ?|[(\[])(?:done|completed?)[)\]]?\W*$|(?-i:\bDONE)\W*$|^[✅✔✓]|[✅✔✓][^\w✅✔✓]*$",
    re.IGNORECASE,
)
_DONE_STATUS = re.compile(r"\W*(?:done|completed?|closed|finished)\b|[✅✔✓]", re.IGNORECASE)
_DROPPED_STATUS = re.compile(r"\W*(?:cancel+ed|dropped|withdrawn|won.t)", re.IGNORECASE)
_DAY_START = (
    r"(?:the |on )?(?:\d|(?:next|this|end|eo[dwm]|today|tonight|tomorrow)\b|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\.? \d)"
)
_DEADLINE = re.compile(
    rf"(?:\b(?:by|before|due(?: date| by)?|deadline|no later than)|📅):? (?P<named>{_DAY_START}\S*(?: \S+){{0,3}})"
    r"|(?<!\bfor )(?<!\bto )(?<!\bof )(?<!\bfrom )(?<!\buntil )(?<!\bmeeting )"
    r"\b(?P<last>today|tomorrow|(?:this|next) week)\W*$",
    re.IGNORECASE,
)
# As in "The tests look fine -- Ada to follow up".
_CLAUSE_SEPARATOR = re.compile(r" (?:--?|[-=]>|[\u2013\u2014→]) |[;,] (?:so |and )?")
_SPOKEN_ASSIGNMENT = re.compile(r"\bI(?:['\u2019]ll| will| can) take (?:the|an) action(?: item)? to ")


def read_action_item(statement: Statement, context: Context) -> Findings | None:
    """Return a commitment for each owner of the work in a statement, with its completion if the work is done."""
    done = _DONE.search(statement.text)
    text = trim(statement.text[: done.start()] + statement.text[done.end() :]) if done else statement.text
    # "Who can help? - Done" is no longer a question.
    text = text.rstrip("?") if done else text
    if not states_something(text) or _DROPPED_STATUS.match(statement.get_detail("status")):
        return None
    is_marked = statement.checked is not None or (statement.label is not None and _is_for_work(statement))
    assignment = _read_marked(statement, text, context) if is_marked else _read_unmarked(statement, text, context)
    if assignment is None or not _is_firm(assignment.work) or (context.needs_owner and not assignment.owners):
        return None
    topics = find_topics(statement, assignment.work, context.people)
    is_vague = len(assignment.work.split()) < _MIN_WORDS_WITHOUT_SUBJECT or (
        points_back(assignment.work) and not is_marked
    )
    if is_vague and not topics:
        return None

    work = lead_with_topics(topics, assignment.work)
    # Where the statement only names the owner, the work is the sentence before it.
    before = statement.before if statement.before and assignment.work not in statement.text else None
    evidence = statement.list_evidence(
        statement.line.cite(before.quote) if before else None,
        *(topic.quote for topic in topics),
        statement.section if assignment.owners and statement.section and not statement.section.label else None,
    )
    is_done = bool(statement.checked or done or _DONE_STATUS.match(statement.get_detail("status")))
    due = _find_deadline(statement, assignment.work if before else text)
    tentative = not _is_explicit(statement, assignment, context, is_marked=is_marked)
    findings = Findings()
    # A speaker's label, or a name in an event's data, may be any text.
    owners = [owner for owner in assignment.owners if 0 < len(owner.strip()) <= MAX_NAME_CHARS]
    for owner in owners or (None,):
        findings.commitments.append(
            FoundCommitment(text=work, owner=owner, due=due, tentative=tentative, evidence=evidence)
        )
        if is_done:
            findings.completions.append(FoundCompletion(text=work, owner=owner, evidence=evidence))
    return findings


def _is_for_work(statement: Statement) -> bool:
    """Return whether a statement's label announces work."""
    return statement.label is not None and statement.label.kind in ("action", "next step")


def _read_marked(statement: Statement, text: str, context: Context) -> Assignment | None:
    """Return the work that a label or a checkbox marks, with its owners if it names any."""
    people = context.people
    line = statement.line
    assignment = people.find_assignment(text, is_work=True)
    assignment = assignment or people.find_labelled_owner(text, line.event.actor or context.author)
    if assignment and assignment.owners:
        return assignment
    # British minutes end a paragraph with "Action: Ada".
    named_alone = people.find_owners(text, allow_groups=True) if statement.label and statement.label.text else None
    if named_alone:
        work = statement.before.text if statement.before else ""
        named = people.find_assignment(work, is_work=True)
        return (
            Assignment(named_alone[0], named.work if named else trim(work), "label", named_alone[1]) if work else None
        )
    work = assignment.work if assignment else re.sub(r"^(?:to|will|needs? to) ", "", text, flags=re.IGNORECASE)
    owners = _find_owners_nearby(statement, context)
    # "AI:" and "Tasks" also head remarks, which have no verb at their start.
    is_sure = statement.checked is not None or (statement.label is not None and _is_unmistakable(statement, context))
    has_enough_words = statement.checked is not None or bool(owners) or len(work.split()) >= _MIN_WORDS_WITHOUT_VERB
    if starts_with_work_verb(work) or (is_sure and has_enough_words):
        return Assignment(owners, work, "label", is_known=True)
    return None


def _is_unmistakable(statement: Statement, context: Context) -> bool:
    """Return whether a statement's label marks work even where the statement is no instruction."""
    assert statement.label, "only a statement with a label is passed"
    word = statement.label.word.lower()
    if (
        statement.label.kind != "action"
        or word.startswith("ai")
        or (statement.section and statement.line.kind == "paragraph")
    ):
        return False
    return word not in ("action", "actions") or context.is_minutes


def _find_owners_nearby(statement: Statement, context: Context) -> tuple[str, ...]:
    """Return the owners that a statement's label, its details or the head of its group name."""
    group = statement.section.text.rstrip(":") if statement.section and not statement.section.label else ""
    for names in (statement.label.owner if statement.label else "", statement.get_detail("owner"), group):
        found = context.people.find_owners(re.sub(r" ?\([^()]*\)", "", names), allow_groups=True) if names else None
        if found:
            return found[0]
    # In a list of actions, the importer has taken the "Ada:" of "Ada: send the plan" for a speaker.
    event = statement.line.event
    section = statement.section
    return (event.actor,) if event.actor and section and section.event.actor != event.actor else ()


def _read_unmarked(statement: Statement, text: str, context: Context) -> Assignment | None:
    """Return the work in a sentence that gives it to someone in the words that minutes use."""
    spoken = _SPOKEN_ASSIGNMENT.search(text)
    speaker = statement.line.event.actor or context.author
    if spoken and speaker and not _CONDITION.search(text[: spoken.start()]):
        return Assignment((speaker,), text[spoken.end() :], "taken", is_known=True)
    assignment = _find_assignment(statement, text, context)
    if assignment is None or assignment.form == "taken":
        return assignment
    if not statement.line.is_written or not (context.is_minutes or assignment.is_known):
        return None
    # "Prow will add a label" has the same form as "Ada will add a label".
    is_person = assignment.is_known or starts_with_personal_verb(assignment.work)
    return assignment if is_person or assignment.form == "to" or statement.label else None


def _find_assignment(statement: Statement, text: str, context: Context) -> Assignment | None:
    """Return the owners and the work at the start of a sentence, or in its last clause if the owners are known."""
    event = statement.line.event
    # The importer has taken the "Ada," of "Ada, will send the plan" for a speaker.
    if event.actor and statement.line.kind == "item" and not statement.before and text.startswith(("will ", "to ")):
        text = f"{event.actor} {text}"
    assignment = context.people.find_assignment(text, is_work=False)
    clause = _CLAUSE_SEPARATOR.split(text)[-1]
    if assignment or clause == text or _CONDITION.search(text):
        return assignment
    assignment = context.people.find_assignment(clause, is_work=False)
    return assignment if assignment and assignment.is_known else None


def _is_firm(work: str) -> bool:
    """Return whether work is definite, and depends on no condition."""
    work = _POLITE_CONDITION.sub("", work)
    condition = _CONDITION.search(work)
    if condition and not (condition[0].lower() == "if" and _INQUIRY.search(work[: condition.start()])):
        return False
    return states_something(work) and not _VAGUE_WORK.fullmatch(trim(work)) and not work.lower().startswith("not ")


def _is_explicit(statement: Statement, assignment: Assignment, context: Context, *, is_marked: bool) -> bool:
    """Return whether the text says outright that this is work to be done."""
    if statement.checked is not None or assignment.form == "taken":
        return True
    if not is_marked:
        return assignment.form == "to" and assignment.is_known
    assert statement.label, "work without a checkbox is marked by a label"
    if assignment.owners:
        return True
    return _is_unmistakable(statement, context) and starts_with_work_verb(assignment.work)


def _find_deadline(statement: Statement, text: str) -> date | None:
    """Return the day by which the work is due. The date in "book a room for 3 May" is no deadline."""
    said_on = statement.line.event.at.date()
    if statement.get_detail("due"):
        return find_due_date(statement.get_detail("due"), said_on)
    deadline = _DEADLINE.search(text)
    return find_due_date(f"by {deadline['named'] or deadline['last']}", said_on) if deadline else None
