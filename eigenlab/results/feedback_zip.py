"""The feedback pages in one zip, named as the LMS's bulk upload wants them."""

import zipfile
from itertools import product
from pathlib import Path, PurePosixPath

from ..files import remove, replacing
from ..notebooks.receipts import receipt_in
from .standings import Standings


def write_feedback_zip(standings: Standings, pages: dict[str, list[Path]]) -> list[str]:
    """Write feedback/<assignment>.zip if the hand-ins came from a system that takes one. Say so."""
    course, assignment = standings.released.course, standings.released.name
    entries, systems, without = {}, set(), []
    for student, paths in pages.items():
        receipt = receipt_in(course.path("submitted", assignment, student))
        prefixes = receipt.get("feedback")
        if not prefixes or not isinstance(prefixes, dict):
            without.append(student)
            continue
        systems.add(str(receipt.get("system")))
        # The pages are all the same. On Canvas each handed-in file has a prefix of its own.
        page, file = max(
            product(paths, prefixes),
            key=lambda pair: PurePosixPath(pair[1]).name.lower().startswith(pair[0].stem.lower()),
        )
        entries[f"{prefixes[file]}{page.name}"] = page

    target = course.step_folder("feedback") / f"{assignment}.zip"
    if not entries:
        remove(target)
        return ["There is no zip: only Canvas, Moodle and Brightspace take feedback in bulk."]
    with replacing(target) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, page in entries.items():
            archive.write(page, name)
    lines = [f"Upload {target.parent.name}/{target.name} to {' and '.join(sorted(systems))}."]
    if without:
        lines.append(f"Not in it, since their work came another way: {', '.join(without)}.")
    return lines
