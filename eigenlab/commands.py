"""What each command does and prints. Imports are local, so that each pays only for its own."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .course.folder import Course
from .course.released import Released
from .course.settings import CONFIG_FILE
from .errors import EigenlabError
from .results.standings import Standings, read_standings
from .results.summary import marks_table, some, summary


def init(folder: Path) -> None:
    from .course import template

    template.init(folder)
    _say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    _say("Next: go there, and run `eigenlab release`.")


def release(assignment: str | None) -> None:
    from .course.release import release as generate

    course = _course()
    for name in [assignment] if assignment else course.assignments():
        archive = generate(course, name)
        _say(f"Released {name}: give students {_short(archive)}.")


def student_copy() -> None:
    from .course.student_copy import FOLDER, update_student_copy

    kept = update_student_copy(_course())
    _say(f"Your working copy is in {FOLDER}/.")
    if kept:
        _say(f"Kept, though unlike the release: {', '.join(kept)}. Delete one to get it afresh.")


def demo() -> int:
    from .course.demo import DEMO_FOLDER, SAMPLES, build_demo, show_samples
    from .grading.classroom import grade_class, local_runner
    from .grading.progress import Progress

    assignments, faults = build_demo(Path.cwd()), 0
    for released in assignments:
        # The samples are the course's own code, so they need no sandbox.
        released.course.sandbox = replace(released.course.sandbox, required=False)
        runner, progress = local_runner(released.course), Progress(f"Grading {released.name}:")
        outcome = grade_class(released, runner, SAMPLES, progress=progress)
        _say(f"\n{released.name}, a sample class:", *marks_table(read_standings(released)))
        _say(*(f"  {student} failed: {fault}" for student, fault in outcome.faults.items()))
        faults += len(outcome.faults)

    graded = f"{DEMO_FOLDER}/autograded/"
    in_course = assignments and Path(CONFIG_FILE).exists()
    if in_course and show_samples(assignments[0].course, _course()):
        graded = "autograded/"
    _say(
        "\nThe other points are for written answers and drawings, which a person marks.",
        "\nWhere to look next:",
        f"  {graded:26}the samples' graded notebooks",
        f"  {'release/' if in_course else f'{DEMO_FOLDER}/release/':26}what students get",
        f"  {DEMO_FOLDER + '/':26}a course to practise in: try `eigenlab feedback pca` there",
    )
    return 1 if faults else 0


def collect(assignment: str, download: Path, roster: Path | None, match: list[str]) -> int:
    from .intake.collect import collect as take_in

    course = _course()
    with course.lock(course.require(assignment)):
        collected = take_in(course, assignment, download, roster, match)
    _say(
        f"{collected.system}: {len(collected.new)} new, {len(collected.updated)} updated, "
        f"{len(collected.unchanged)} unchanged."
    )
    for heading, lines in [
        ("Not collected", collected.unmatched),
        ("Nothing handed in", collected.absent),
        ("Notes", collected.notes),
    ]:
        if lines:
            _say(f"\n{heading}:", *(f"  {line}" for line in lines))
    if not (collected.new or collected.updated or collected.unchanged):
        _say("\nNo file matched a student. Give this class's own sheet with --roster.")
        return 1
    _say(f"\nNext: `eigenlab grade {assignment}`.")
    return 0


def grade(
    assignment: str, student: str | None, jobs: int | None, force: bool, scheduler: str | None
) -> int:
    from .grading.classroom import grade_class, local_runner
    from .grading.progress import Progress

    course = _course()
    with course.lock(course.require(assignment)), ExitStack() as stack:
        released = Released.load(course, assignment)
        students = [s for s in course.students_in("submitted", assignment) if student in (None, s)]
        if not students:
            folder = _short(course.path("submitted", assignment, student or "<student>"))
            raise EigenlabError(f"There is no hand-in at {folder}/. See `eigenlab collect --help`.")
        if scheduler:
            from .grading.cluster import cluster_runner

            runner = stack.enter_context(cluster_runner(course, scheduler, jobs))
        else:
            runner = local_runner(course, jobs)
        outcome = grade_class(released, runner, students, force, Progress(f"Grading {assignment}:"))

    _say(f"Graded {outcome.graded}; {outcome.unchanged} unchanged.")
    if outcome.moved:
        _say("\nAutomatic marks that moved:")
        _say(
            *(
                f"  {name}: {old:g} -> {new:g}"
                for name, (old, new) in sorted(outcome.moved.items())
            ),
            "",
        )
    _say(*summary(read_standings(released)))
    return 1 if outcome.faults else 0


def status(assignment: str, everything: bool) -> None:
    _say(*summary(_standings(assignment), everything))


def export(
    assignment: str, output: Path, into: Path | None, column: str | None, partial: bool
) -> None:
    from .results.export import write_marks
    from .results.fill_sheet import fill_sheet

    if column and not into:
        raise EigenlabError("--column names a column of the sheet given with --into.")
    if output.is_dir():
        raise EigenlabError(f"{output} is a folder. Give --output the name of a file.")
    standings = _standings(assignment)
    if into:
        filled = fill_sheet(standings, into, output, column, partial)
        _say(f"Wrote {filled.count} marks in the column {filled.column!r} to {output}.")
        _say(*(f"  {note}" for note in filled.notes))
    else:
        write_marks(standings, output)
        _say(f"Wrote {len(standings.students)} students to {output}.")
        _warn_of_unfinished(standings, "No score")
    _say(*(f"Warning: {warning}" for warning in standings.warnings))


def feedback(assignment: str) -> None:
    from .results.feedback import write_feedback
    from .results.feedback_zip import write_feedback_zip

    standings = _standings(assignment)
    course = standings.released.course
    with course.lock(assignment):
        pages = write_feedback(standings)
        folder = _short(course.path("feedback", assignment, "<student>"))
        _say(f"Wrote feedback for {len(pages)} students to {folder}/.")
        _say(*write_feedback_zip(standings, pages))
    _warn_of_unfinished(standings, "None")


def report(assignment: str, output: Path | None) -> None:
    from .results.report import write_report

    standings = _standings(assignment)
    output = output or standings.released.course.root / "reports" / f"{assignment}.html"
    write_report(standings, output)
    _say(f"Wrote {_short(output)}.")


def audit(assignment: str | None, function: str, mutants: bool) -> int:
    from .course.audit import LEAST_NAMED, FunctionAudit
    from .course.audit import audit as run_audit

    course = _course()
    columns = ["right", "rejected", "mistakes", "missed", "named", "misnamed"]
    columns += ["mutants", "survived"] * mutants

    def row(label: str, cells: Iterable[object]) -> None:
        _say(f"{label:24}" + "".join(f"{cell:>10}" for cell in cells))

    tallies: list[FunctionAudit] = []
    for tally in run_audit(
        course, [assignment] if assignment else course.assignments(), function, mutants
    ):
        if not tallies:
            row("function", columns)
        tallies.append(tally)
        row(tally.function, (getattr(tally, column) for column in columns))
    totals = {column: sum(getattr(tally, column) for tally in tallies) for column in columns}
    row("total", totals.values())

    checked = sum(tally.mistakes for tally in tallies if tally.has_check)
    named = totals["named"] / checked if checked else 1
    _say(f"\nRight answers rejected: {totals['rejected']}. Mistakes missed: {totals['missed']}.")
    if checked:
        _say(f"The visible checks name the cause of {named:.0%}; {LEAST_NAMED:.0%} is needed.")
    for tally in tallies:
        _say(*(f"Note: {tally.function}: {remark}" for remark in tally.remarks))
        _say(*(f"FAULT: {tally.function}: {fault}" for fault in tally.faults))
    return 1 if named < LEAST_NAMED or any(tally.faults for tally in tallies) else 0


def _course() -> Course:
    return Course.open(Path.cwd())


def _standings(assignment: str) -> Standings:
    return read_standings(Released.load(_course(), assignment))


def _warn_of_unfinished(standings: Standings, nothing: str) -> None:
    if ungraded := standings.with_status("stale", "failed"):
        name = standings.released.name
        _say(f"{nothing} for {some(ungraded)}: run `eigenlab grade {name}` first.")
    if unfinished := standings.with_status("needs-marking"):
        _say(f"Marking is unfinished for {some(unfinished)}; their marks are those so far.")


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _say(*lines: str) -> None:
    # File names come from students, and must not send control codes to the terminal.
    for line in lines:
        print("".join(c if c.isprintable() or c == "\n" else "?" for c in line), flush=True)
