"""What a cell has shown so far, from the messages that Jupyter's kernels publish."""

import base64
import re
from typing import Any

from ..outputs import Output, Outputs, error


class Record:
    def __init__(self, output_limit: float) -> None:
        self.outputs, self._clears_next = Outputs(output_limit), False
        # nbgrader marks a test by the first of these three to appear.
        self.failure: Output | None = None
        self.value: str | None = None  # the last expression's text, which may be partial credit
        self.complained = False  # whether the instructor's code wrote to stderr

    def publish(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "clear_output":
            self._clears_next = True
            if not content["wait"]:
                self._clear_if_asked()
        elif kind == "stream":
            self.write(content["name"], content["text"], content["name"] == "stderr")
        elif kind == "error":
            message = re.sub(r"\x1b\[[\d;]*m", "", content["evalue"])  # R's come in colours
            self.fail(error(content["ename"], message, content["traceback"]))
        elif kind in ("display_data", "update_display_data", "execute_result"):
            self._clear_if_asked()
            if kind == "execute_result" and not (self.value or self.failure or self.complained):
                self.value = str(content["data"].get("text/plain", ""))[:200]
            data = {
                name: base64.b64encode(form).decode() if isinstance(form, bytes) else form
                for name, form in content["data"].items()
            }
            self.outputs.add({"output_type": kind.removeprefix("update_"), "data": data})

    def write(self, stream: str, text: str, is_complaint: bool) -> None:
        self._clear_if_asked()
        self.complained |= is_complaint and bool(text) and not self.value
        self.outputs.write(stream, text)

    def fail(self, output: Output) -> None:
        self._clear_if_asked()
        if self.failure is None or output["ename"].endswith("MemoryError"):
            self.failure = output
        self.outputs.add(output)

    def reply(self, status: dict[str, Any]) -> dict[str, Any]:
        """For the judge. `status` is the kernel's own reply, which alone tells of some errors."""
        if status["status"] == "error" and not self.failure:
            self.fail(error(status["ename"], status["evalue"][:2000]))
        marks = {"failure": self.failure, "value": self.value, "complained": self.complained}
        return {"outputs": self.outputs.finished(), **marks}

    def _clear_if_asked(self) -> None:
        if self._clears_next:
            self.outputs.clear()
            self.failure, self.value, self.complained, self._clears_next = None, None, False, False
