"""What marking by hand needs to know: which answers are blank, and whether one has changed."""

import re
from itertools import takewhile
from pathlib import Path

from ..files import digest
from ..kernel.scratch import content_of
from ..notebooks.handin import Found
from ..notebooks.master import Master, Role, squeezed
from ..notebooks.rebuild import Rebuilt
from .verdicts import NotebookVerdict

_DOCUMENTS = (".txt", ".md", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".png", ".jpg", ".jpeg")


def note_unanswered(
    rebuilt: Rebuilt, found: Found, support: Path, verdict: NotebookVerdict
) -> None:
    blank = [
        cell.master
        for cell in rebuilt.cells
        if cell.master
        and cell.master.is_for_student
        and (not found.cells or rebuilt.is_unanswered(cell))
    ]
    documents = [
        name
        for name in found.beside
        if name.lower().endswith(_DOCUMENTS) and not (support / name).exists()
    ]
    if found.cells:
        attached = [
            n
            for n in found.beside
            if not re.search(r"\.(py|ipynb)\b", n) and not (support / n).exists()
        ]
        verdict.documents = digest(content_of(found.beside[name]) for name in sorted(attached))
    if documents and any(cell.role == Role.MANUAL for cell in blank):
        blank = [cell for cell in blank if cell.role != Role.MANUAL]
        verdict.flags.append(f"has blank answers, which may be in {', '.join(documents[:3])}")
    own = [c for c in rebuilt.cells if not c.master or c.master.is_for_student]
    if found.cells and own and all(cell.is_blank for cell in own):
        verdict.flags.append("is the release as it was given out, with no answer in it")
    had = {mark for cell in found.cells for mark in (cell.grade_id, cell.cell_id)}
    if late := [c.grade_id for c in blank if c.came_later and not had & {c.grade_id, c.id} and had]:
        verdict.flags.append(f"may be from an earlier release, which had no {', '.join(late)}")
    verdict.unanswered = {cell.grade_id for cell in blank}


def digests_of_answers(master: Master, rebuilt: Rebuilt) -> dict[str, str]:
    """For each graded cell, a digest of the work that a person's mark on it would be about."""
    own_work = [cell for cell in rebuilt.cells if not cell.master or cell.master.is_for_student]
    digests, latest_answer = {}, own_work
    for cell in rebuilt.cells:
        if cell.role == Role.ANSWER:
            latest_answer = [cell]
        elif cell.master and cell.role in (Role.MANUAL, Role.TEST, Role.TASK):
            work = {Role.MANUAL: [cell], Role.TEST: latest_answer, Role.TASK: own_work}[cell.role]
            if master.has_trusted_tests and (tested := master.answer_tested_by(cell.master)):
                work = [rebuilt.cell_for(tested)]
            elif cell.role == Role.MANUAL and cell.cell_type == "code":
                below = rebuilt.cells[rebuilt.cells.index(cell) + 1 :]
                work = [cell, *takewhile(lambda other: other.role == Role.EXTRA, below)]
            digests[cell.master.grade_id] = digest(
                f"{squeezed(c.source)}{c.attachments}" for c in work if not c.is_blank
            )[:16]
    return digests
