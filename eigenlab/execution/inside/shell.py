"""IPython as a notebook has it (magics, rich output, inline figures), with no ZeroMQ behind it."""

import ast
import base64
import builtins
import io
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ..outputs import Output, Outputs, error

_FIRST_FIGURE = """
import matplotlib.pyplot as plt
plt.colorbar(plt.imshow([[0, 1]]))
plt.plot([0, 1], label="line")
plt.legend()
plt.show()
"""


class Shell(InteractiveShell):
    outputs = Outputs(0)
    failure: Output | None = None  # the cell's first error
    value: str | None = None  # the text of its last expression, which may be partial credit
    complained = False  # whether its own code, not code that it called, wrote to stderr
    cell_name = ""
    ends_in_semicolon = False
    # If set, a failing statement does not stop those after it. It is told which one is next.
    before_statement: Callable[[int], None] | None = None

    def begin_cell(self, output_limit: float, source: str = "") -> None:
        self.ends_in_semicolon = source.rstrip().endswith(";")
        self.outputs = Outputs(output_limit)
        self.failure, self.value, self.complained = None, None, False
        sys.stdout, sys.stderr = _Stream(self, "stdout"), _Stream(self, "stderr")
        builtins.input = _no_input

    def transform_cell(self, raw_cell: str) -> str:
        try:
            ast.parse(raw_cell)  # much quicker than IPython's search for magics
        except (SyntaxError, ValueError):
            return str(super().transform_cell(raw_cell))
        return raw_cell

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: Any, **options: Any
    ) -> bool:
        self.cell_name = cell_name
        before, run = self.before_statement, super().run_ast_nodes
        if before is None:
            return bool(await run(nodelist, cell_name, interactivity, **options))
        failed = False
        for index, node in enumerate(nodelist):
            before(index)
            shown = interactivity if node is nodelist[-1] else "none"
            failed |= bool(await run([node], cell_name, shown, **options))
        return failed

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        _type, raised, trace = exc_tuple or sys.exc_info()
        lines = []
        if not hasattr(raised, "_render_traceback_"):
            frames = traceback.extract_tb(trace, limit=200)
            own = [frame for frame in frames if frame.filename.startswith("<ipython-input")]
            lines = [f"line {frame.lineno}, in {frame.name}: {frame.line}" for frame in own[-8:]]
        name, message = type(raised).__name__, describe(raised)
        output = error(name, message, [*lines, f"{name}: {message}"])
        if self.failure is None or isinstance(raised, MemoryError):
            self.failure = output
        self.outputs.add(output)

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def enable_gui(self, gui: Any = None) -> None:
        """There is no screen, and so no event loop to join."""

    def enable_matplotlib(self, gui: Any = None) -> Any:
        """Whatever `%matplotlib` asks for, the marker needs the figures in the notebook."""
        return super().enable_matplotlib("inline")

    def system(self, command: str) -> None:
        # IPython's own version needs a terminal device, which the sandbox withholds.
        with subprocess.Popen(
            self.var_expand(command, depth=1),
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            while process.stdout and (chunk := process.stdout.read(65536)):
                sys.stdout.write(chunk.decode(errors="replace"))
        self.user_ns["_exit_code"] = process.returncode

    def _tee(self, channel: str) -> Any:
        """IPython would keep a second copy of all that is printed, with no limit."""
        return nullcontext()

    def ask_exit(self) -> None:
        os._exit(0)


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, shell: Shell, name: str) -> None:
        self._shell, self._name = shell, name

    def write(self, text: str) -> int:
        if self._name == "stderr" and sys._getframe(1).f_code.co_filename == self._shell.cell_name:
            self._shell.complained = True
        self._shell.outputs.write(self._name, text)
        return len(text)

    def writable(self) -> bool:
        return True


class _Publisher(DisplayPublisher):
    def publish(self, data: Any, *_: Any, **__: Any) -> None:
        the_shell().outputs.add({"output_type": "display_data", "data": _as_text(data)})

    def clear_output(self, wait: bool = False) -> None:
        the_shell().outputs.clear()


class _Hook(DisplayHook):
    def write_output_prompt(self) -> None:
        """The prompt is for terminals."""

    def quiet(self) -> bool:
        return the_shell().ends_in_semicolon

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        shell = the_shell()
        shell.value = str(format_dict.get("text/plain", ""))[:200]
        shell.outputs.add({"output_type": "execute_result", "data": _as_text(format_dict)})


def the_shell() -> Shell:
    config = Config({"HistoryManager": {"enabled": False}})
    shell: Shell = Shell.instance(
        config=config, display_pub_class=_Publisher, displayhook_class=_Hook
    )
    return shell


def warm_up() -> None:
    """Do once, in the fork server, the lazy set-up that every notebook would otherwise repeat."""
    from matplotlib.figure import Figure

    from .figures import as_png

    shell = the_shell()
    formatter: Any = shell.display_formatter
    formatter.active_types = formatter.format_types
    shell.enable_matplotlib()
    formatter.formatters["image/png"].for_type(Figure, as_png)
    shell.run_cell(_FIRST_FIGURE)
    del shell.user_ns["plt"]


def describe(raised: BaseException | None) -> str:
    try:
        return str(raised)[:2000]
    except Exception:
        return ""


def _as_text(data: dict[str, Any]) -> dict[str, Any]:
    return {
        kind: base64.b64encode(content).decode() if isinstance(content, bytes) else content
        for kind, content in data.items()
    }


def _no_input(prompt: object = "", /) -> str:
    raise EOFError("input() gets no answer during grading")
