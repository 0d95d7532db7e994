"""The feedback pages in one zip, named as the LMS's bulk upload wants them."""

import zipfile
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path, PurePosixPath

from ..files import remove, replacing
from ..lms import system_named
from ..marks.lateness import Late
from ..marks.standings import Standing, Standings, Status
from ..notebooks.receipts import receipt_in
from .feedback import FeedbackWriter


def write_feedback_zip(standings: Standings, pages: dict[str, list[Path]]) -> list[str]:
    """Write feedback/<assignment>.zip if the hand-ins came from a system that takes one. Say so."""
    course, assignment = standings.released.course, standings.released.name
    receipts = {
        s.student: receipt_in(course.path("submitted", assignment, s.student))
        for s in standings.students
    }
    prefixes = {
        s: r["feedback"] for s, r in receipts.items() if isinstance(r.get("feedback"), dict)
    }
    readers: dict[str, list[Standing]] = defaultdict(list)  # by whose upload the page goes back to
    for standing in standings.students:
        owner = standing.student if prefixes.get(standing.student) else standing.work_of
        readers[owner].append(standing)
    readers = {o: all_ for o, all_ in readers.items() if any(s.student in pages for s in all_)}
    sent = {owner: members for owner, members in readers.items() if prefixes.get(owner)}

    target = course.step_folder("feedback") / f"{assignment}.zip"
    if not sent:
        remove(target)
        return ["There is no zip: the work came from no download of a system that takes one."]
    writer = FeedbackWriter(standings)
    with replacing(target) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        for owner, members in sent.items():
            first = next(member for member in members if member.student in pages)
            # The pages are all the same, but each handed-in file may have its own prefix.
            page, file = max(product(pages[first.student], prefixes[owner]), key=_names_agree)
            content = (
                writer.page(_for_all(first, members)).encode() if members[1:] else page.read_bytes()
            )
            lms = system_named(receipts[owner].get("system"))
            name, content = lms.feedback_file(file, page.name, content)
            archive.writestr(f"{prefixes[owner][file]}{name}", content)

    systems = " and ".join(sorted({str(receipts[owner].get("system")) for owner in sent}))
    lines = [f"Upload {target.parent.name}/{target.name} to {systems}."]
    if partners := [m.student for o, members in sent.items() for m in members if m.student != o]:
        lines.append(
            f"It has one page for each group, which reaches {', '.join(partners)} only if "
            f"{systems} has the same groups."
        )
    if without := [s.student for o in readers.keys() - sent for s in readers[o]]:
        names = ", ".join(sorted(without))
        lines.append(f"Not in it, since {systems} has no name under which to take theirs: {names}.")
    return lines


def _names_agree(pair: tuple[Path, str]) -> tuple[bool, bool]:
    name = PurePosixPath(pair[1]).name.lower()
    return name.endswith((".ipynb", ".zip")), name.startswith(pair[0].stem.lower())


def _for_all(standing: Standing, members: list[Standing]) -> Standing:
    """A page that the whole group reads has nothing of one member's, such as an excuse."""
    shared = replace(standing, name=standing.group, adjustment=0)
    shared.remarks = [r for r in standing.remarks if all(r in m.remarks for m in members)]
    if len({(m.adjustment, m.status == Status.EXCUSED, m.penalty) for m in members}) == 1:
        return replace(shared, adjustment=standing.adjustment)
    shared.remarks.append("This is the group's mark. Your own, in the gradebook, may differ.")
    if len({member.penalty for member in members}) > 1:
        shared.full_penalty, shared.late = 0, Late(description=standing.late.description)
    return shared
