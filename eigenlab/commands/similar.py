"""Write a page of the hand-ins that are most alike."""

from argparse import ArgumentParser
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.released import Released, handed_in
from ..errors import EigenlabError
from ..files import AnyPath, digest, replacing
from ..marking.answers import graded_cells
from ..marks.export import write_sheet
from ..marks.standings import Standing, Status, read_standings
from ..notebooks.master import Role
from ..notebooks.receipts import SECRET_FILE
from ..reports.pages import render
from ..reports.similarity import Group, Pair, Piece, grouped, rank_pairs
from ._shared import add_assignment, say, short

_GROUPS_ON_THE_PAGE, _EXERCISES_FOR_A_GROUP, _MOST_SHOWN = 30, 4, 5000
_FEWEST_LISTED = 100


@dataclass
class Similar:
    page: Path
    pairs: list[Pair]  # best first
    groups: list[Group]  # those that stand out
    compared: int
    left_out: list[str]  # hand-ins that are not graded, or cannot be read


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--output", metavar="FILE", type=Path, help="also list them as CSV")


def main(assignment: str, output: Path | None) -> None:
    found = similar(CourseFolder(), assignment, output)
    count = sum(pair.stands_out for pair in found.pairs)
    say(f"Compared {found.compared} hand-ins. Pairs that stand out: {count}.")
    for group in found.groups:
        say(*[f"A group: {', '.join(group.students)}."] * (len(group.students) > 2))
        say(*(f"Identical files: {', '.join(same)}." for same in group.identical))
    if found.left_out:
        say(f"Not graded or not readable, so left out: {', '.join(found.left_out)}.")
    say(f"Wrote {short(found.page)}{f' and {output}' if output else ''}. No mark has changed.")


def similar(course: CourseFolder, assignment: str, output: AnyPath | None = None) -> Similar:
    """Write a page of the pairs of hand-ins that are most alike, and a CSV file if asked."""
    if output:
        course.refuse_as_output(Path(output))
    released = Released.load(course, assignment)
    standings = read_standings(released)
    # A group has one hand-in, so its members are never a pair.
    graded = {s.work_of: s for s in standings.students if s.marks}
    waiting = standings.with_status(Status.STALE, Status.FAILED, Status.UNREADABLE)
    left_out = sorted({s.work_of for s in waiting} - graded.keys())
    if left_out and not graded:
        raise EigenlabError(f"Nothing is graded yet. Run `eigenlab grade {assignment}` first.")
    work = {student: _pieces(released, standing) for student, standing in graded.items()}
    cells = [cell for master in released.masters for cell in master.cells]
    given = Piece(
        tuple(cell.released for cell in cells if cell.cell_type == "code"),
        "\n".join(cell.released for cell in cells if cell.cell_type != "code"),
    )
    pairs = rank_pairs(work, given, max(_FEWEST_LISTED, len(work)))
    by_content = defaultdict(list)
    for student in (student for student in work if work[student]):  # all blank notebooks are alike
        files = handed_in(course, assignment, student).items()
        contents = [path.read_bytes() for name, path in files if name != SECRET_FILE]
        by_content[digest(sorted(contents))].append(student)
    groups = grouped(pairs, [same for same in by_content.values() if same[1:]])

    page = course.root / "reports" / f"{assignment}-similar.html"
    text = render(
        "similar.html.j2",
        released=released,
        groups=groups[:_GROUPS_ON_THE_PAGE],
        more=sum(group.stands_out for group in groups[_GROUPS_ON_THE_PAGE:]),
        work=work,
        names={s: t.group or standings.people.name_of(s) for s, t in graded.items()},
        left_out=left_out,
        most_exercises=_EXERCISES_FOR_A_GROUP,
        most_shown=_MOST_SHOWN,
    )
    with replacing(page) as new:
        new.write_text(text, "utf-8")
    if output:
        rows = ((pair.student_a, pair.student_b, pair.score) for pair in pairs)
        write_sheet(Path(output), ["student_a", "student_b", "score"], rows)
    return Similar(
        page, pairs, [group for group in groups if group.stands_out], len(work), left_out
    )


def _pieces(released: Released, standing: Standing) -> dict[str, Piece]:
    """A cell that the student added goes with the answer above it."""
    pieces = {}
    for master in (m for m in released.masters if m.name not in standing.result.absent):
        originals, home = {cell.id: cell for cell in master.cells}, "added cells"
        titles = {
            (master.answer_tested_by(e.cells[0]) or e.cells[0]).id: e.title.partition(", test ")[0]
            for e in reversed(master.exercises())
        }
        code, prose, failures = (defaultdict[str, list[str]](list) for _ in range(3))
        for cell in graded_cells(released, standing.work_of, master.name):
            original, source = originals.get(cell["id"]), "".join(cell["source"])
            if original and original.is_for_student:
                home = titles.get(original.id, home)
            if not original or (original.is_for_student and not original.is_untouched(source)):
                (code if cell["cell_type"] == "code" else prose)[home].append(source)
            elif original.role == Role.TEST:
                mark = standing.marks.get((master.name, original.grade_id))
                failures[home] += [original.grade_id] * bool(mark and mark.automatic == 0)
        for name in code.keys() | prose.keys():
            piece = Piece(tuple(code[name]), "\n\n".join(prose[name]), " ".join(failures[name]))
            pieces[f"{master.name}.ipynb: {name}"] = piece
    return pieces
