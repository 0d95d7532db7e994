"""ipykernel's own kernel and shell. What they would send over ZeroMQ is kept as outputs."""

import ast
import logging
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

from ipykernel.compiler import XCachingCompiler
from ipykernel.ipkernel import IPythonKernel
from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.core.compilerop import CachingCompiler
from jupyter_client.session import Session
from traitlets.config import Config

from ...notebooks.code import is_silenced
from ..calls import describe, traced
from ..outputs import error
from ..requests import CELL_FILE, Code
from .liars import guarded
from .record import Record
from .streams import Authors, Stream

_FIRST_FIGURE = """
import matplotlib.pyplot as plt
plt.colorbar(plt.imshow([[0, 1]]))
plt.plot([0, 1], label="line")
plt.legend()
plt.show()
"""


class Shell(ZMQInteractiveShell):
    record = Record(0)
    authors = Authors()
    draws = True
    code = Code("")
    before_statement: Callable[[int], None] | None = None  # it is told which one is next

    def take_streams(self) -> None:
        sys.stdout, sys.stderr = Stream("stdout", self._write), Stream("stderr", self._write)

    async def execute(self, code: Code) -> Any:
        self.code, source = code, code.source
        if code.hidden:
            # IPython skips an empty cell, and looks for the last semicolon in the history.
            source = f"{self.transform_cell(source)}pass{';' * is_silenced(code.hidden)}"
            code.hidden = self.transform_cell(code.hidden)
        return await self.kernel.do_execute(source, silent=False)

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        if self.code.hidden:
            options["transformed_cell"] = self.code.hidden
        return bool(super().should_run_async(raw_cell, **options))

    def transform_ast(self, node: ast.Module) -> Any:
        # A magic such as %%capture comes here again, for its body.
        hidden, self.code.hidden = self.code.hidden, ""
        node = super().transform_ast(ast.parse(hidden) if hidden else node)
        return guarded(node, self.code.answers) if self.code.answers else node

    def init_events(self) -> None:
        super().init_events()
        trigger = self.events.trigger

        def unless_unfinished(event: str, *args: Any) -> None:
            if not (self.code.is_unfinished and event == "post_execute"):
                trigger(event, *args)

        vars(self.events)["trigger"] = unless_unfinished

    def transform_cell(self, raw_cell: str) -> str:
        # IPython's search for magics is slow. Only a single line can be both Python and a magic.
        if "\n" in raw_cell.strip() and _is_python(raw_cell):
            return raw_cell.rstrip("\n") + "\n"
        return str(super().transform_cell(raw_cell))

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: Any, **options: Any
    ) -> bool:
        self.authors.note_cell(cell_name)
        # A magic such as %%capture comes here again, for its body.
        before, self.before_statement, failed = self.before_statement, None, False
        for index, node in enumerate(nodelist):
            if before:
                before(index)
            shown = interactivity if node is nodelist[-1] or interactivity == "all" else "none"
            failed |= bool(await super().run_ast_nodes([node], cell_name, shown, **options))
            if failed and not self.code.keep_going:
                break
        return failed

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        """IPython's own takes a tenth of a second, and quotes the lines around each frame."""
        raised: Any
        _type, raised, trace = exc_tuple or sys.exc_info()
        lines = []
        if not hasattr(raised, "_render_traceback_"):
            frames = traceback.extract_tb(trace, limit=200)
            own = [frame for frame in frames if frame.filename.startswith(CELL_FILE)]
            lines = [f"line {frame.lineno}, in {frame.name}: {frame.line}" for frame in own[-8:]]
        name, message = type(raised).__name__, describe(raised)
        self.record.fail(error(name, message, [*lines, f"{name}: {message}"]) | traced(raised))

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        return {}  # or IPython would format its own traceback after all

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

    def ask_exit(self) -> None:
        if not self.keepkernel_on_exit:
            os._exit(0)

    def _tee(self, channel: str) -> Any:
        """IPython would keep a second copy of all that is printed, with no limit."""
        return nullcontext()

    def _write(self, stream: str, text: str) -> None:
        is_asked = stream == "stderr" and not self.record.complained
        self.record.write(stream, text, is_asked and self.authors.is_instructors(self.user_ns))


class _Compiler(XCachingCompiler):
    def get_code_name(self, raw_code: str, code: str, number: int) -> str:
        """ipykernel would name each cell after a temporary file, for its debugger."""
        name: str = CachingCompiler.get_code_name(self, raw_code, code, number)
        return f"{name[:-1]}#{the_shell().code.number}>"


class _Session(Session):
    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *_: Any, **__: Any) -> None:
        if isinstance(msg_or_type, dict):
            msg_or_type, content = msg_or_type["msg_type"], msg_or_type["content"]
        the_shell().record.publish(msg_or_type, content)


def the_shell() -> Shell:
    if not IPythonKernel.initialized():
        sys.modules["debugpy"] = None  # type: ignore[assignment]  # it is slow to import
        kernel = IPythonKernel.instance(
            config=Config({"HistoryManager": {"enabled": False}}),
            log=logging.getLogger("ipykernel"),
            session=_Session(),
            shell_class=Shell,
            compiler_class=_Compiler,
        )
        del sys.modules["debugpy"]
        kernel.shell_channel_thread = SimpleNamespace(parent_thread=None)
    shell: Shell = Shell.instance()
    return shell


def warm_up() -> None:
    """Do once, in the fork server, the lazy set-up that every notebook would otherwise repeat."""
    from matplotlib.figure import Figure

    from .figures import as_png

    shell, streams = the_shell(), (sys.stdout, sys.stderr)
    formatter: Any = shell.display_formatter
    shell.take_streams()
    shell.enable_matplotlib()
    formatter.formatters["image/png"].for_type(Figure, lambda f: as_png(f) if shell.draws else None)
    shell.run_cell(_FIRST_FIGURE)
    del shell.user_ns["plt"]
    sys.stdout, sys.stderr = streams


def _is_python(source: str) -> bool:
    try:
        ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
