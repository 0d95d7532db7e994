"""Read a notebook file, however it was saved, keeping only what a student wrote."""

import json
from dataclasses import dataclass, field
from typing import Any

from ..files import MB

MOST_CELLS = 2_000
MOST_CODE = 2 * MB
_MOST_BRACKETS = 3_000_000


class Unreadable(Exception):
    """The message completes a sentence that starts with the file's name."""


@dataclass(eq=False)
class HandedCell:
    cell_type: str
    source: str
    grade_id: str = ""
    cell_id: str = ""
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    outputs: list[dict[str, Any]] = field(default_factory=list)  # as the student saved them


def read_cells(content: bytes) -> list[HandedCell]:
    notebook = _parse(content)
    if isinstance(notebook, dict) and "worksheets" in notebook:
        raise Unreadable("is in notebook format 3; open it in Jupyter and save it again")
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise Unreadable("is not a notebook: it has no list of cells")
    if len(notebook["cells"]) > MOST_CELLS:
        raise Unreadable(f"has more than {MOST_CELLS:,} cells")
    cells = [_cell(cell) for cell in notebook["cells"] if isinstance(cell, dict)]
    if not cells:
        raise Unreadable("is empty: it has no cells")
    if sum(len(cell.source) for cell in cells if cell.cell_type == "code") > MOST_CODE:
        raise Unreadable(f"has more than {MOST_CODE // MB} MB of code")
    return cells


def _parse(content: bytes) -> Any:
    if not content.strip():
        raise Unreadable("is empty")
    if content.count(b"[") + content.count(b"{") > _MOST_BRACKETS:
        raise Unreadable("is nested too deeply, or has millions of parts")
    try:
        return json.loads(content, strict=False)
    except (RecursionError, MemoryError):
        raise Unreadable("is nested too deeply, or has millions of parts") from None
    except ValueError as error:
        if b"{" not in content[:16] or content.startswith(b"{\\rtf"):
            raise Unreadable("is not a notebook") from None
        raise Unreadable(f"is cut off or damaged ({error})") from None


def _cell(cell: dict[str, Any]) -> HandedCell:
    metadata = _mapping(cell.get("metadata"))
    attachments = {
        _text(name): {_text(kind): _text(data) for kind, data in _mapping(forms).items()}
        for name, forms in _mapping(cell.get("attachments")).items()
    }
    outputs = cell["outputs"] if isinstance(cell.get("outputs"), list) else []
    return HandedCell(
        cell_type="code" if cell.get("cell_type") == "code" else "markdown",
        source=_text(cell.get("source")).replace("\r\n", "\n").replace("\r", "\n"),
        grade_id=_text(_mapping(metadata.get("nbgrader")).get("grade_id")),
        # Colab keeps the id in the metadata.
        cell_id=_text(cell.get("id")) or _text(metadata.get("id")),
        attachments={name: forms for name, forms in attachments.items() if forms},
        outputs=[_output(o) for o in outputs if isinstance(o, dict)],
    )


def _output(output: dict[str, Any]) -> dict[str, Any]:
    data = {kind: _text(form) for kind, form in _mapping(output.get("data")).items()}
    return output | {"text": _text(output.get("text")), "data": data}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    pieces = value if isinstance(value, list) else [value]
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    # JSON can spell half of a surrogate pair, which no file or page can hold.
    return text.encode(errors="replace").decode()
