"""Show how far grading has got: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tqdm import tqdm

_MOST_LINES = 20


@dataclass
class Progress:
    label: str = ""
    silent: bool = False

    @contextmanager
    def counting(self, total: int) -> Iterator[Callable[[], object]]:
        if self.silent or sys.stderr.isatty():
            layout = "{desc} {bar} {n} of {total}, {remaining} left"
            with tqdm(
                desc=self.label, total=total, bar_format=layout, disable=self.silent, leave=False
            ) as bar:
                yield bar.update
            return
        started, done = time.monotonic(), 0

        def advance() -> None:
            nonlocal done
            done += 1
            if done == total or done % -(-total // _MOST_LINES) == 0:
                left = tqdm.format_interval((time.monotonic() - started) / done * (total - done))
                print(f"{self.label} {done} of {total}, {left} left", file=sys.stderr, flush=True)

        yield advance
