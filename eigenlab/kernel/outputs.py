"""Cell outputs in nbformat's form, kept within a size limit."""

import re
from typing import Any

Output = dict[str, Any]
_KEPT_TYPES = re.compile(r"text/(plain|html|markdown|latex)|image/[\w.+-]{1,30}")
# Students' pages run no script, so these would show as nothing.
_NEEDS_A_SCRIPT = re.compile(r"plotly|vega|bokeh|holoviews|javascript")
_OVERHEAD = 100
OUTPUT_ALLOWANCE = 30  # a notebook's outputs in all, as a multiple of the limit on one cell


def note(text: str) -> Output:
    """A remark of the grader's, for the marker and the student."""
    return {"output_type": "stream", "name": "stdout", "text": f"[Grader] {text}\n"}


def error(name: str, message: str, traceback: list[str] | None = None) -> Output:
    lines = traceback or [f"{name}: {message}"]
    return {"output_type": "error", "ename": name, "evalue": message, "traceback": lines}


def plain(value: Any, longest: int | None = None) -> str:
    """Text that is safe to store, from a value that a kernel sent."""
    return value[:longest].encode(errors="replace").decode() if isinstance(value, str) else ""


class Outputs:
    """One cell's outputs. The kernel collects into one, and the judge checks them with another."""

    def __init__(self, limit: float) -> None:
        self._items: list[Output] = []
        self._pending: list[str] = []
        self._stream = ""
        self._limit = self._room = int(limit)
        self._overflowed = False

    @property
    def size(self) -> int:
        return self._limit - max(self._room, 0)

    def write(self, stream: str, text: str) -> None:
        if self._room <= 0:
            self._overflowed = self._overflowed or bool(text)
            return
        if stream != self._stream:
            self._flush()
            self._stream, self._room = stream, self._room - _OVERHEAD
        data = text[: max(self._room, 0) + 1].encode(errors="replace")
        self._overflowed = self._overflowed or len(data) > self._room
        self._pending.append(data[: max(self._room, 0)].decode(errors="ignore"))
        self._room -= len(data)

    def add(self, output: Any) -> None:
        """Add an output, rebuilt from its known fields, since it may be forged."""
        kind = output.get("output_type") if isinstance(output, dict) else None
        if not isinstance(kind, str):
            return
        if kind == "stream":
            name = "stderr" if plain(output.get("name")) == "stderr" else "stdout"
            self.write(name, plain(output.get("text")))
        elif kind == "error":
            lines = output.get("traceback")
            lines = [plain(line, 1000) for line in lines[-40:]] if isinstance(lines, list) else []
            name, message = plain(output.get("ename"), 100), plain(output.get("evalue"), 2000)
            self._keep(error(name, message, lines), sum(map(len, [message, *lines])))
        elif kind in ("display_data", "execute_result") and isinstance(output.get("data"), dict):
            forms = {plain(name): content for name, content in output["data"].items()}
            data = {name: plain(forms[name]) for name in forms if _KEPT_TYPES.fullmatch(name)}
            is_live = any(map(_NEEDS_A_SCRIPT.search, forms))
            if is_live and not any(name.startswith("image/") for name in data):
                data = {"text/plain": "[Grader] An interactive figure is left out here."}
            shown: Output = {"output_type": kind, "data": data, "metadata": {}}
            if kind == "execute_result":
                shown["execution_count"] = None
            self._keep(shown, sum(map(len, data.values())))

    def clear(self) -> None:
        self._items, self._pending, self._room = [], [], self._limit

    def finished(self) -> list[Output]:
        self._flush()
        cut = [note("The rest of this cell's output was over the limit.")]
        return self._items + (cut if self._overflowed else [])

    def _keep(self, output: Output, size: int) -> None:
        if size + _OVERHEAD > self._room:
            self._overflowed = True
            return
        self._flush()
        self._items.append(output)
        self._room -= size + _OVERHEAD

    def _flush(self) -> None:
        if text := "".join(self._pending):
            self._items.append({"output_type": "stream", "name": self._stream, "text": text})
        self._pending = []
