"""Questions, answers and whole notebooks as harmless HTML."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from markupsafe import Markup

from ..notebooks.master import Master, MasterCell
from ..notebooks.safe_html import code_html, markdown_html, output_html
from .answers import Cell
from .questions import Question, without_delimiters

_MOST_COMPARED = 2000  # words; comparing takes time in their square


def prompt_html(question: Question) -> Markup:
    prompt = question.prompt
    return markdown_html(prompt.released, prompt.attachments) if prompt else Markup()


def model_html(question: Question) -> tuple[Markup, Markup]:
    """The model answer, and the marking guide as it was written."""
    cell = question.home
    if cell is question.prompt:
        scheme = re.search(r"(?s)BEGIN MARK SCHEME[^\n]*(.*)", cell.model)
        return _source_html(cell, without_delimiters(scheme[1])) if scheme else Markup(), Markup()
    text = without_delimiters(cell.model)
    if cell.cell_type == "code" or not (guide := re.search(r"(?mi)^[#*_> ]*marking guide", text)):
        return _source_html(cell, text), Markup()
    lines = text[guide.start() :].replace("\n", "  \n")
    return _source_html(cell, text[: guide.start()]), markdown_html(lines)


def answer_html(cells: list[Cell], master: Master, folder: Path) -> Markup:
    originals = {cell.id: cell for cell in master.cells}
    parts = []
    for cell in cells:
        source, outputs = _cell_html(cell, folder)
        original = originals.get(cell["id"])
        label = "" if original else "A cell that the student added"
        if original and not original.is_for_student:
            label = "The test, and what it gave"
        elif original and original.is_untouched("".join(cell["source"])):
            label = "Left as it was released"
        # A drawing is judged by its figure first.
        first, second = (outputs, source) if "<img" in outputs else (source, outputs)
        part = Markup('<div class="cell" data-label="{}">{}{}</div>')
        parts.append(part.format(label, first, second))
    return Markup().join(parts)


def notebook_html(cells: list[Cell], answer: list[Cell], master: Master, folder: Path) -> Markup:
    given = {cell.id for cell in master.cells if not cell.is_for_student}
    here = {cell["id"] for cell in answer}
    return Markup().join(
        Markup('<div class="cell{}{}">{}{}</div>').format(
            " own" * (cell["id"] not in given),
            " here" * (cell["id"] in here),
            *_cell_html(cell, folder),
        )
        for cell in cells
    )


def difference_html(old: str, new: str) -> Markup:
    before, after = (re.findall(r"\s+|\S+\s*", text) for text in (old, new))
    one, other = ([word.strip() for word in text[:_MOST_COMPARED]] for text in (before, after))
    steps = [*SequenceMatcher(None, one, other).get_opcodes()]
    parts = []
    for step, start, end, new_start, new_end in [*steps, ("", len(one), None, len(other), None)]:
        gone, come = "".join(before[start:end]), "".join(after[new_start:new_end])
        parts += [Markup("<del>{}</del>").format(gone)] * (step != "equal" and gone != "")
        parts += [Markup("{}" if step == "equal" else "<ins>{}</ins>").format(come)] * bool(come)
    return Markup().join(parts)


def _source_html(cell: MasterCell, text: str) -> Markup:
    pictures = cell.attachments | cell.model_attachments
    return code_html(text) if cell.cell_type == "code" else markdown_html(text, pictures)


def _cell_html(cell: Cell, folder: Path) -> tuple[Markup, Markup]:
    source = "".join(cell["source"])
    if cell["cell_type"] != "code":
        return markdown_html(source, cell.get("attachments"), folder), Markup()
    outputs = (
        Markup('<div class="output">{}</div>').format(output_html(o)) for o in cell["outputs"]
    )
    return code_html(source), Markup().join(outputs)
