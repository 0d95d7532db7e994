"""A cell as a list of top-level statements, each with the names that it binds and reads."""

import ast
import re
import symtable
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
_WRAPPING_MAGIC = re.compile(r"\A\s*%%(time|capture)\b.*")
_STARTS_BLOCK = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
# Statements that bind no name that can be seen here, yet may supply one.
_PREPARES = re.compile(
    r"from \S+ import \*|from __future__ |sys\.path\b"
    r"|get_ipython\(\)\.run_(cell_magic\('writefile'|line_magic\('run')"
)
_DEFINED = re.compile(r"(?m)^(?:async +def|def|class) +(\w+)")
_MOST_BLOCKS_IN_A_STATEMENT = 40
# Both searches take time that grows with the square of a cell's length, so they are rationed.
_MOST_JOINS = 2_000
_MOST_MAGICS_TIMES_LINES = 50_000
_MAGIC = re.compile(r"^[ \t]*(?:[\w, ]{1,80}= *)?[%!?,;/]|\?$", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Statement:
    source: str
    # Or "import", "definition", "constant", "alias", "stub", "call", "prepares" or "broken".
    kind: str = "other"
    binds: frozenset[str] = frozenset()  # those that it assigns, or changes in place
    reads: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    assigns: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()  # those that a definition may change, once it is called

    @property
    def only_declares(self) -> bool:
        return self.kind in ("import", "definition", "constant", "alias", "stub")

    @property
    def defines(self) -> set[str]:
        """The function or class of a definition, which may assign other names with `global`."""
        is_one = self.kind in ("definition", "stub")
        return set(_DEFINED.findall(self.source)[:1]) if is_one else set()


@lru_cache(maxsize=4096)
def statements(cell: str) -> tuple[Statement, ...]:
    """Split a cell. A part that does not parse becomes a statement that raises its SyntaxError."""
    try:
        return _parsed(cell)
    except _PARSE_ERRORS:
        text = _without_magics(cell)
    try:
        return _parsed(text)
    except _PARSE_ERRORS:
        return tuple(_salvaged(text))


def is_python(cell: str) -> bool:
    """Whether it parses with no help from IPython."""
    try:
        _parsed(cell)
    except _PARSE_ERRORS:
        return False
    return True


def is_silenced(cell: str) -> bool:
    """Whether a semicolon keeps IPython from showing the last value."""
    code = [line for line in cell.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    return bool(code and re.search(r";\s*(#.*)?$", code[-1]))


def runnable(cell: str) -> str:
    """The cell, such that a line which is not Python stops nothing but itself."""
    parts = statements(cell)
    return joined(parts) if any(part.kind == "broken" for part in parts) else cell


def joined(parts: Iterable[Statement]) -> str:
    return "\n\n".join(part.source for part in parts)


def bound_by(cell: str) -> set[str]:
    return {name for part in statements(cell) for name in part.binds}


def written_files(cell: str) -> list[str]:
    return re.findall(r"\A\s*%%(?:write)?file +(?:-a +|--append +)?(?:\./)?(\S+)", cell)


def free_names(cell: str) -> set[str]:
    """The names that a cell reads without having bound them."""
    free: set[str] = set()
    bound: set[str] = set()
    for part in statements(cell):
        free |= part.reads - bound - part.assigns
        bound |= part.assigns
    return free


def read_by(cell: str) -> set[str]:
    return {name for part in statements(cell) for name in part.reads}


def needed(parts: Sequence[Statement], names: Iterable[str]) -> list[Statement]:
    """The statements on which `names` depend, directly or not, in their own order."""
    binders: dict[str, list[Statement]] = {}
    imported = {name for part in parts if part.kind == "import" for name in part.binds}
    for part in parts:
        # A call such as `plt.plot(x)` does not make `plt` depend on `x`.
        for name in part.binds if part.kind == "alias" else part.binds - imported | part.assigns:
            binders.setdefault(name, []).append(part)
    pending, chosen = list(names), set()
    while pending:
        for part in binders.pop(pending.pop(), []):
            if part not in chosen:
                chosen.add(part)
                pending += part.reads
    return [part for part in parts if part in chosen]


def program_for(cells: Sequence[str], names: Collection[str]) -> list[str]:
    """The part of each cell to run, so that `names` are as these cells leave them.

    Where they rest on declarations alone, those are enough. Otherwise any cell may matter.
    """
    parts = [part for cell in cells for part in statements(cell)]
    used = needed(parts, names)
    if not all(part.only_declares for part in used):
        return list(cells)
    prepares = [part for part in parts if part.kind == "prepares"]
    read = [name for part in prepares for name in part.reads]
    chosen = {*used, *prepares, *needed(parts, read)}
    return [joined(part for part in statements(cell) if part in chosen) for cell in cells]


def syntax_error_in(cell: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            compile(_without_magics(cell), "<cell>", "exec", flags, dont_inherit=True)
    except _PARSE_ERRORS as error:
        return error if isinstance(error, SyntaxError) else None
    return None


def _without_magics(cell: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    if (len(_MAGIC.findall(cell)) + 1) * cell.count("\n") > _MOST_MAGICS_TIMES_LINES:
        return cell
    try:
        return str(TransformerManager().transform_cell(_WRAPPING_MAGIC.sub("", cell)))
    except Exception:
        return cell


def _parsed(text: str) -> tuple[Statement, ...]:
    with warnings.catch_warnings(action="ignore"):
        nodes = ast.parse(text).body
        lines = text.split("\n")
        parts = []
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            first = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
            shares_a_line = node.col_offset or (following and following.lineno == node.end_lineno)
            own_lines = "\n".join(lines[first - 1 : node.end_lineno])
            parts.append(_described(node, ast.unparse(node) if shares_a_line else own_lines))
    return tuple(parts)


def _salvaged(text: str) -> Iterator[Statement]:
    lines = text.split("\n")
    starts = sorted({0, *(n for n, line in enumerate(lines) if _STARTS_BLOCK.match(line))})
    blocks = ["\n".join(lines[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]
    index, joins_left, after_prose = 0, _MOST_JOINS, False
    while index < len(blocks):
        errors = []
        # A string or a bracket may run on over lines that look like new statements.
        most = min(_MOST_BLOCKS_IN_A_STATEMENT, len(blocks) - index, max(joins_left, 1))
        for count in range(1, most + 1):
            try:
                yield from _parsed("\n".join(blocks[index : index + count]))
                index, after_prose = index + count, False
                break
            except _PARSE_ERRORS as error:
                errors.append(error)
        else:
            broken = _broken(blocks[index], errors[0])
            if broken.binds or not after_prose:
                yield broken
            index, joins_left, after_prose = index + 1, joins_left - most + 1, True


def _broken(block: str, error: Exception) -> Statement:
    message = str(getattr(error, "msg", "the code is nested too deeply"))
    if line := (getattr(error, "text", None) or "").strip():
        message += f", in the line: {line[:120]}"
    names = frozenset(re.findall(r"^[ \t]*def\s+(\w+)", block, re.MULTILINE)[:1])
    return Statement(f"raise SyntaxError({message!r})", "broken", names, functions=names)


def _described(node: ast.stmt, source: str) -> Statement:
    assigned, reads = _symbols(source)
    own_scope = list(_at_top_level(node))
    functions = {n.name for n in own_scope if isinstance(n, ast.FunctionDef)}
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        functions |= assigned
    binds = assigned | (_changed_in_place(own_scope) & reads)
    part = Statement(source, _kind(node, source), binds, reads, frozenset(functions), assigned)
    if part.defines:
        changes = (_changed_in_place(list(ast.walk(node))) & reads) | assigned
        return replace(part, changes=frozenset(changes - part.defines))
    return part


def _changed_in_place(nodes: list[ast.AST]) -> set[str]:
    changed = {_root(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)}
    for node in nodes:
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            changed.add(_root(call.func.value))
        if isinstance(node, ast.Call) and _root(node.func) == "setattr" and node.args:
            changed.add(_root(node.args[0]))
    return changed


def _kind(node: ast.stmt, source: str) -> str:
    if _PREPARES.match(source):
        return "prepares"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    if isinstance(node, ast.FunctionDef) and _is_placeholder(node.body):
        return "stub"
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return "definition"
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.Lambda):
        return "constant"
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Attribute):
        is_plain = all(isinstance(target, ast.Name | ast.Attribute) for target in node.targets)
        return "alias" if is_plain and _root(node.value) else "other"
    return "call" if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else "other"


def _is_placeholder(body: list[ast.stmt]) -> bool:
    def does_nothing(node: ast.stmt) -> bool:
        if isinstance(node, ast.Raise):
            return "NotImplementedError" in ast.unparse(node)
        return isinstance(node, ast.Pass) or (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        )

    returns = any(isinstance(n, ast.Return | ast.Yield) for part in body for n in ast.walk(part))
    is_unfinished = isinstance(body[-1], ast.Raise) and does_nothing(body[-1]) and not returns
    return is_unfinished or all(map(does_nothing, body))


@lru_cache(maxsize=4096)
def _symbols(source: str) -> tuple[frozenset[str], frozenset[str]]:
    """The global names that a statement assigns and reads, at any depth."""
    try:
        top = symtable.symtable(source, "<cell>", "exec")
    except SyntaxError:  # a top-level await, which IPython allows
        words = frozenset(re.findall(r"[^\W\d]\w*", source))
        return frozenset(re.findall(r"^(\w+)\s*=", source)), words
    assigned, reads = set(), set()
    tables = [top]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    assigned.add(symbol.get_name())
                if symbol.is_referenced():
                    reads.add(symbol.get_name())
    return frozenset(assigned), frozenset(reads)


def _at_top_level(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _at_top_level(child)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
