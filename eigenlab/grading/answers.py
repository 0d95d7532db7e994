"""What marking by hand needs to know: which answers are blank, and whether one has changed."""

from pathlib import Path

from ..files import digest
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
    if documents and any(cell.role == Role.MANUAL for cell in blank):
        blank = [cell for cell in blank if cell.role != Role.MANUAL]
        verdict.flags.append(f"has blank answers, which may be in {', '.join(documents[:3])}")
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
            if function := master.function_tested_by(cell.master):
                work = [rebuilt.cell_for(master.functions[function])]
            digests[cell.master.grade_id] = digest(
                f"{squeezed(c.source)}{c.attachments}" for c in work if not c.is_blank
            )[:16]
    return digests
