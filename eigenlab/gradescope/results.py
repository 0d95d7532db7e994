"""What results.json says: the marks, for after they are published, and what is shown at once."""

import json
from typing import Any

from ..grading.scores import scores_of
from ..grading.verdicts import NotebookVerdict, State, Verdict
from ..notebooks.master import Exercise, Master, MasterCell, Role

Entry = dict[str, Any]
_LATER = "after_published"
_LONGEST_OUTPUT = 3000


def results(masters: list[Master], marks: Verdict, visible: Verdict | None) -> Entry:
    at_once, later = [], []
    for master in masters:
        verdict, seen = marks[master.name], visible and visible[master.name]
        at_once.append(_upload(master, verdict, seen or None))
        if verdict.state == State.RAN:
            at_once += _checks(master, seen or None)
        scores = scores_of(master, verdict)
        later += [_mark(exercise, verdict, scores) for exercise in master.exercises()]
        if remarks := [*verdict.flags, *verdict.repairs]:
            later.append(
                {"name": f"How {master.name}.ipynb was read", "output": "\n".join(remarks)}
            )
    tests = [entry | {"visibility": "visible"} for entry in at_once]
    tests += [entry | {"visibility": _LATER} for entry in later]
    return {
        "score": sum(entry.get("score", 0) for entry in later),
        "output": "Here is what could be read of your upload, and what the notebook's own checks "
        "say. Your marks also depend on further tests, and appear when they are published.",
        # Students' own words must not be read as HTML.
        **dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text"),
        "stdout_visibility": "hidden",
        "tests": tests,
    }


def _upload(master: Master, verdict: NotebookVerdict, seen: NotebookVerdict | None) -> Entry:
    name = f"{master.name}.ipynb"
    titles = {e.cells[0].grade_id: e.title for e in master.exercises() if e.is_manual}
    titles |= {
        home.grade_id: name for name, home in master.answers.items() if home.grade_id not in titles
    }
    blank = [
        titles.get(cell.grade_id, cell.grade_id)
        for cell in master.cells
        if cell.grade_id in verdict.unanswered
    ]
    if verdict.state == State.MISSING:
        lines = [f"{name} is not in your upload. Upload all the notebooks together."]
    elif verdict.state == State.UNREADABLE:
        lines = [f"{name} could not be read: {verdict.problem}. Save it, and upload it again."]
    elif blank:
        lines = [f"{name} was read. No answer was found for: {', '.join(blank)}."]
    else:
        lines = [f"{name} was read, and has every answer."]
    lines += [*seen.flags, *seen.repairs] if seen else []
    is_whole = verdict.state == State.RAN and not blank
    return _shown(f"Upload: {name}", is_whole, "\n".join(lines))


def _checks(master: Master, seen: NotebookVerdict | None) -> list[Entry]:
    if seen is None:
        text = "They could not be run here, which costs you nothing. Run them in your notebook."
        return [{"name": f"Checks: {master.name}.ipynb", "output": text}]
    outputs = {cell["id"]: cell.get("outputs", []) for cell in json.loads(seen.text)["cells"]}
    entries = []
    for exercise in master.exercises():
        if tests := [cell for cell in exercise.cells if _has_visible_code(cell)]:
            shown = (output for test in tests for output in outputs.get(test.id, []))
            printed = "".join("".join(o["text"]) for o in shown if o.get("name") == "stdout")
            failures = [text for test in tests if (text := seen.tests[test.grade_id].failure)]
            # labkit's check reports with a sign, and raises nothing.
            passed = not failures and not printed.startswith(("✗", "○", "…"))
            text = "\n".join([printed.strip(), *failures]).strip() or "It passes."
            entries.append(_shown(f"Check: {exercise.title}", passed, text))
    return entries


def _has_visible_code(cell: MasterCell) -> bool:
    lines = (line.strip() for line in cell.released.split("\n"))
    return cell.role == Role.TEST and any(line and line[0] != "#" for line in lines)


def _shown(name: str, passed: bool, text: str) -> Entry:
    return {"name": name, "status": "passed" if passed else "failed", "output": _cut(text)}


def _mark(exercise: Exercise, verdict: NotebookVerdict, scores: dict[str, float | None]) -> Entry:
    if exercise.is_manual:
        text = f"A person marks this, out of {exercise.points:g}."
        return {"name": exercise.title, "output": text}
    score = sum(scores[cell.grade_id] or 0 for cell in exercise.cells)
    cause = _cut(_cause(exercise, verdict, scores)) if score < exercise.points else "Right."
    return {"name": exercise.title, "score": score, "max_score": exercise.points, "output": cause}


def _cause(exercise: Exercise, verdict: NotebookVerdict, scores: dict[str, float | None]) -> str:
    """A test's own failure may quote it, so only what is meant for the student goes in."""
    if verdict.state != State.RAN:
        return (
            f"{exercise.notebook}.ipynb {verdict.problem and 'could not be read' or 'is missing'}."
        )
    lines = []
    if mistake := verdict.mistakes.get(exercise.name):
        if mistake.kind == "blank":
            return "Not attempted."
        lines += [mistake.cause, mistake.finding] * (mistake.kind != "unchecked")
    for cell in exercise.cells:
        if lost := cell.points - (scores[cell.grade_id] or 0):
            lines.append(f"−{lost:g}: {cell.with_subject(verdict.tests[cell.grade_id].symptom)}")
    return "\n".join(filter(None, lines))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_OUTPUT else f"{text[:_LONGEST_OUTPUT]} [cut]"
