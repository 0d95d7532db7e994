"""Search what students would get for solutions, hidden tests, marking guides and stray markers."""

import bz2
import difflib
import gzip
import html
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, ClearSolutions
from traitlets.config import Config

from ..notebooks.master import Master, MasterCell, Role

_USUAL = [f"{a} {b}" for a in ("BEGIN", "END") for b in ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")]
_REGION = r"(BEGIN|START|END)[ _-]*(SOLUTIONS?|HIDDEN([ _-]*TESTS?)?|MARK(ING)?[ _-]*SCHEME)"
# Any punctuation may start a comment, in one language or another.
_MARKER = re.compile(rf"(?m){_REGION}|^[^\w\n]*(?i:{_REGION})[^\w\n]*$")
_NOTE_IN_CODE = re.compile(r"(?m)[#%/;!*-] *(SOLUTION|HIDDEN( TESTS?)?)( NO PROMPT)?[^\w\n]*$")
_GUIDE = re.compile(r"(?mi)^[^\w\n]*marking guide *([^\w\s]|$)")
_GUIDE_IN_ANSWER = re.compile(r"(?mi)^[^\w\n]*(mark(ing)? scheme|model answer) *([^\w\s]|$)")
_COMMONPLACE = re.compile(r"\s*(import |from \S+ import |library\()")
# What copying may change: spacing, quotes, comment marks, and the zeros of UTF-16.
_UNSEEN = b" \t\r\n\0\"'\\#%/*"
_UNPACKERS = {b"\x1f\x8b": gzip.decompress, b"BZh": bz2.decompress, b"\xfd7zXZ": lzma.decompress}
_SHORTEST_LINE, _SHORTEST_CELL, _SHORTEST_PART, _SHARE = 8, 16, 40, 2 / 3
_DEEPEST = 3


@dataclass
class _Secret:
    what: str
    lines: list[bytes]  # the longest first
    shortest: int  # less than this much may be chance

    def is_in(self, text: bytes) -> bool:
        left = sum(map(len, self.lines))
        needed = max(self.shortest, _SHARE * left)
        for line in self.lines:
            if left < needed:
                break
            left -= len(line) * (line not in text)
        return left >= needed


class LeakSearch:
    def __init__(self, masters: Sequence[Master], config: Config) -> None:
        solutions, tests = ClearSolutions(config=config), ClearHiddenTests(config=config)
        schemes = ClearMarkScheme(config=config)
        self._pairs = [
            (solutions.begin_solution_delimeter, solutions.end_solution_delimeter),
            (tests.begin_test_delimeter, tests.end_test_delimeter),
            (schemes.begin_mark_scheme_delimeter, schemes.end_mark_scheme_delimeter),
        ]
        self._markers = [marker for pair in self._pairs for marker in pair]
        # In another file, a marker of a few signs, such as ">>>", could be there by chance.
        own = [re.escape(marker) for marker in self._markers if len(marker) > _SHORTEST_LINE]
        self._marker_line = re.compile(
            rf"(?mi)(^[^\w\n]{{0,80}}|[#%/] *)({'|'.join([_REGION, *own])})[^\w\n]*$"
        )
        self._stubs = [*solutions.code_stub.values(), solutions.text_stub]
        self._secrets = [s for m in masters for cell in m.cells for s in self._secrets_of(m, cell)]

    def in_notebook(self, master: Master, text: str) -> Iterator[tuple[str, str]]:
        """Each place in the students' notebook that has something, and what that is."""
        notebook = json.loads(text)
        cells = zip(master.cells, notebook.pop("cells"), strict=True)
        for number, (cell, shown) in enumerate(cells):
            if found := self._stray_marker(cell) or self._secret_in(json.dumps(shown).encode()):
                yield f"{master.name}.ipynb, {cell.grade_id or f'cell {number + 1}'}", found
        if found := self._secret_in(json.dumps(notebook).encode()):
            yield f"{master.name}.ipynb, metadata", found

    def in_file(self, content: bytes, depth: int = 0) -> str:
        for inner in _unpacked(content) if depth < _DEEPEST else ():
            if found := self.in_file(inner, depth + 1):
                return found
        text = content.replace(b"\0", b"").replace(b"\\n", b"\n").decode(errors="replace")
        marker = self._marker_line.search(self._without_stubs(text))
        return self._secret_in(content) or (f"the marker {marker[2]!r}" if marker else "")

    def _secrets_of(self, master: Master, cell: MasterCell) -> Iterator[_Secret]:
        lines = self._without_stubs(cell.model).split("\n")
        lines = [line for line in lines if not any(marker in line for marker in self._markers)]
        # A hidden test may repeat visible ones.
        public = master.tests if cell.role == Role.TEST else []
        shown = {b"", *(_bare(line) for each in [cell, *public] for line in each.given_lines)}
        kind = {Role.TEST: "hidden tests", Role.TASK: "marking guide"}.get(cell.role, "solution")
        name = f"{master.name}.ipynb, {master.name_of(cell)}"
        text = "\n".join(lines)
        end = guide.start() if (guide := _GUIDE.search(text)) else len(text)
        for what, part in [(kind, text[:end]), ("marking guide", text[end:])]:
            own = {_bare(n) for n in part.split("\n") if not _COMMONPLACE.match(n)} - shown
            if own := {line for line in own if len(line) >= _SHORTEST_LINE}:
                shortest = _SHORTEST_CELL if cell.role == Role.TEST else _SHORTEST_PART
                yield _Secret(f"the {what} of {name}", sorted(own, key=len)[::-1], shortest)
        # A short solution is known by the lines around it.
        code = [re.sub(r"(^|\s)#.*", "", line) for line in lines]
        solved = {_bare(a) for a, b in zip(code, lines, strict=True) if _bare(b) not in shown}
        is_stub = solved <= {b"", b"pass"} or "NotImplementedError" in text
        if cell.role == Role.ANSWER and not is_stub:
            yield _Secret(f"the solution of {name}", [_bare("".join(code))], _SHORTEST_CELL)

    def _secret_in(self, content: bytes) -> str:
        forms = [content]
        if b"\\" in content and content.lstrip().startswith((b"{", b"[")):  # JSON
            with suppress(ValueError, RecursionError):
                forms.append("\n".join(_strings(json.loads(content))).encode(errors="replace"))
        if b"</" in content:  # a page or a document, in which tags break up the lines
            words = re.sub(r"<[^<>]*>", "", content.decode(errors="replace"))
            forms.append(html.unescape(words).encode(errors="replace"))
        text = b"\n".join(form.translate(None, _UNSEEN) for form in forms)
        return next((secret.what for secret in self._secrets if secret.is_in(text)), "")

    def _stray_marker(self, cell: MasterCell) -> str:
        is_withheld_whole = cell.is_for_student and self._pairs[0][0] not in cell.model
        if is_withheld_whole and (near := _MARKER.search(cell.model)):
            return f"{near[0].strip()[:80]!r}, which is not quite {self._pairs[0][0]!r}"
        if not (text := self._without_stubs(cell.released)).strip():
            return ""
        for begin, end in self._pairs:  # nbgrader drops an end that has no beginning, unasked
            if begin != end and cell.model.count(end) > cell.model.count(begin):
                return f"{end!r} with no {begin!r} before it"
        patterns = [_MARKER, _GUIDE, *[_NOTE_IN_CODE] * (cell.cell_type == "code")]
        patterns += [_GUIDE_IN_ANSWER] * cell.is_for_student
        markers = [_letters(marker) for marker in (*self._markers, *_USUAL) if _letters(marker)]
        for line in text.split("\n"):
            is_near = difflib.get_close_matches(_letters(line), markers, cutoff=0.88)
            if is_near or any(pattern.search(line) for pattern in patterns):
                return f"{line.strip()[:80]!r}, which looks meant to be withheld"
        return ""

    def _without_stubs(self, text: str) -> str:
        for line in (line.strip() for stub in self._stubs for line in stub.split("\n")):
            text = text.replace(line, "")
        return text


def _unpacked(content: bytes) -> Iterator[bytes]:
    """A damaged archive is searched only as it stands."""
    with suppress(OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError):
        yield from (unpack(content) for m, unpack in _UNPACKERS.items() if content.startswith(m))
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from map(archive.read, archive.infolist())


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _bare(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _UNSEEN)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()
