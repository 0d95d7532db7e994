"""What the page can ask for. app.py has checked who is asking before any of this runs."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from ..errors import EigenlabError
from . import marks, team, views
from .pile import Pile
from .questions import Question
from .revising import effect_of, revise, settle_file
from .rubrics import read_items, read_points, rubric_of
from .tables import writing
from .views import Data

routes = Blueprint(
    "marking", __name__, url_prefix="/<token>", static_folder="static", template_folder="templates"
)


@routes.get("/")
def page() -> str:
    return render_template(
        "marking.html",
        course=g.desk.course.name,
        assignment=g.desk.assignment,
        marker=g.marker,
        is_instructor=g.marker == team.INSTRUCTOR,
    )


@routes.get("/overview")
def overview() -> Data:
    pile = g.desk.refreshed()
    with g.desk.engine.connect() as db:
        return views.overview(db, pile, g.marker)


@routes.get("/question")
def question() -> Data:
    pile, asked = _question(g.desk.refreshed())
    with g.desk.engine.connect() as db:
        return views.question(db, pile, asked) | _listing(db, pile, asked)


@routes.post("/pulse")
def pulse() -> Data:
    """Keep this page's claim, and tell it what others have done."""
    with writing(g.desk.engine) as db:
        team.renew(db, g.desk.assignment, _page())
    pile, asked = _question(g.desk.as_released())
    with g.desk.engine.connect() as db:
        return _listing(db, pile, asked)


@routes.post("/leave")
def leave() -> Data:
    with writing(g.desk.engine) as db:
        team.let_go(db, g.desk.assignment, _page())
    return {}


@routes.post("/answer")
def answer() -> Data:
    """Open the answer asked for, or else the next that needs a mark and that no one else has."""
    pile, asked = _question(g.desk.as_released())
    stack, code, after = pile.stack(asked), _text("code"), pile.owners.get(_text("after"))
    with writing(g.desk.engine) as db:
        waiting, held = marks.waiting(db, asked), team.held_by_others(db, asked, _page())
        taken = {*held, *(twin for other in held for twin in stack.twins_of(other))}
        start = stack.order.index(after) + 1 if after in stack.gists else 0
        turn = stack.order[start:] + stack.order[:start]
        free = (student for student in turn if student in waiting and student not in taken)
        student = pile.student(code) if code else next(free, None)
        if student and student not in held:
            team.claim(db, asked, student, g.marker, _page())
        else:
            team.let_go(db, g.desk.assignment, _page())
    left = {"left": len(waiting & stack.gists.keys())}
    if not student:
        return left
    with g.desk.engine.connect() as db:
        return left | views.answer(db, pile, asked, student, _page(), _wants_names())


@routes.post("/mark")
def mark() -> Data | tuple[Data, int]:
    pile, asked = _question(g.desk.as_released())
    changes = [_change(pile, asked, typed) for typed in _list(request.json, "changes", dict)]
    if not changes:
        abort(400)
    clash = {}
    try:
        with writing(g.desk.engine) as db:
            if not g.desk.is_current(db, pile):
                abort(503, "A new release is under way.")
            marks.give(db, asked, g.marker, changes)
    except marks.Clash as error:
        clash = {"error": str(error)}
    g.desk.file_rubric(asked)
    with g.desk.engine.connect() as db:
        now = views.mark(db, pile, asked, changes[0].student, _page())
    return (now | clash, 409) if clash else now


@routes.post("/undo")
def undo() -> Data:
    pile = g.desk.as_released()
    try:
        with writing(g.desk.engine) as db:
            asked, student = marks.undo(db, g.desk.assignment, pile.questions, g.marker)
    except EigenlabError as error:
        with writing(g.desk.engine) as db:
            marks.forget_latest(db, g.desk.assignment, g.marker)
        raise EigenlabError(f"Nothing was undone. {error}") from None
    return asked.key | {"code": pile.codes.get(student, "")}


@routes.post("/rubric")
def rubric() -> Data:
    """Say what a change would do, or make it if it still does just what the marker was told."""
    pile, asked = _question(g.desk.as_released())
    with writing(g.desk.engine) as db:
        settle_file(g.desk.course, db, asked)
    with writing(g.desk.engine) as db:
        old = rubric_of(db, asked)
        if old.version != _text("version"):
            return {"clash": views.rubric(db, asked)}
        items = read_items(_list(request.json, "items", dict), asked.points)
        new = replace(old, items=items, out_of=asked.points, guide=old.from_guide(asked).guide)
        effect = effect_of(db, asked, new)
        told = {"up": effect.up, "down": effect.down, "reworded": effect.reworded}
        outside = [pile.codes.get(student, "") for student in effect.out_of_range]
        if outside or request.json.get("told") != told:
            return {"effect": told, "outside": outside}
        revise(db, asked, new, g.marker)
    g.desk.file_rubric(asked, again=True)
    return {"effect": told, "done": True}


@routes.post("/wording")
def wording() -> Data:
    _require_instructor()
    pile = g.desk.as_released()
    chosen = [
        pile.question(_text("notebook", named), _text("cell", named))
        for named in _list(request.json, "questions", dict)
    ]
    with writing(g.desk.engine) as db:
        for asked in chosen:
            settle_file(g.desk.course, db, asked)
            new = replace(rubric_of(db, asked), withheld=bool(request.json.get("withheld")))
            if new != rubric_of(db, asked):
                revise(db, asked, new, g.marker)
    for asked in chosen:
        g.desk.file_rubric(asked, again=True)
    return {}


@routes.post("/markers")
def markers() -> Data:
    _require_instructor()
    with writing(g.desk.engine) as db:
        change = team.revoke if request.json.get("revoke") else team.invite
        change(db, g.desk.assignment, _text("name"))
    return {}


@routes.get("/notebook")
def notebook() -> Data:
    pile, asked = _question(g.desk.pile)
    return {"html": views.notebook(pile, asked, pile.student(_text("code")))}


@routes.get("/history")
def history() -> Data:
    pile, asked = _question(g.desk.pile)
    with g.desk.engine.connect() as db:
        return {
            "log": views.history(db, pile, asked.key | {"student": pile.student(_text("code"))})
        }


@routes.get("/file/<code>/<int:number>")
def file(code: str, number: int) -> Response:
    files = list(views.own_files(g.desk.pile, g.desk.pile.student(code)).items())
    if number >= len(files):
        abort(404)
    name, path = files[number]
    name = f"answer-{code[:5]}{PurePosixPath(name).suffix}"
    return send_file(path, "application/octet-stream", as_attachment=True, download_name=name)


def _question(pile: Pile) -> tuple[Pile, Question]:
    return pile, pile.question(_text("notebook"), _text("cell"))


def _listing(db: Any, pile: Pile, asked: Question) -> Data:
    return {"answers": views.listing(db, pile, asked, _wants_names()), "ungraded": pile.ungraded}


def _change(pile: Pile, asked: Question, typed: Data) -> marks.Change:
    student = pile.student(_text("code", typed))
    given = marks.Given(
        tuple(_list(typed, "ticks", str)),
        read_points(typed.get("adjustment")),
        _text("comment", typed).strip(),
        _text("flag", typed).strip(),
    )
    text = views.read_answer(pile, asked, student)[1].text
    return marks.Change(student, _text("seen", typed), given, text, bool(typed.get("confirms")))


def _text(name: str, within: Any = None) -> str:
    if within is None:
        within = request.json if request.method == "POST" else request.args
    if not isinstance(value := within.get(name) or "", str):
        abort(400, f"{name} must be text.")
    return value.replace("\0", "").encode(errors="replace").decode()


def _list(within: Any, name: str, kind: type) -> list[Any]:
    values = within.get(name, [])
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        abort(400, f"{name} must be a list.")
    return values


def _page() -> str:
    return f"{g.marker}/{_text('page')[:32]}"


def _wants_names() -> bool:
    return bool(_text("names"))


def _require_instructor() -> None:
    if g.marker != team.INSTRUCTOR:
        abort(403, "Only the instructor can do that.")
