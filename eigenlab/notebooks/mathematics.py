"""Find the LaTeX in Markdown, and typeset it as MathML, which browsers draw with no script."""

import re
from collections.abc import Iterator
from functools import lru_cache

from latex2mathml.converter import convert
from markupsafe import escape

_LONGEST = 5000
_OPENER = re.compile(r"`+|\$\$?|\\begin\{([a-zA-Z]{1,20}\*?)\}|\\\\[(\[]|\\.")
_CLOSERS = {"$": "$", "$$": "$$", r"\(": r"\)", r"\\(": r"\\)", r"\\[": r"\\]"}
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
# The converter knows only some of the environments that line equations up.
_ALIGNED = re.compile(r"\\(begin|end)\{(?:align(?:ed)?(?:at)?|eqnarray|flalign)\*?\}(?:\{\d\})?")
_STACKED = re.compile(r"\\(begin|end)\{(?:gather(?:ed)?|multline)\*?\}")
_UNSEEN = re.compile(r"\\(?:begin|end)\{(?:equation|displaymath)\*?\}|\\no(?:number|tag)\b")
_MACRO = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def|DeclareMathOperator)\b")
_FUNCTION = re.compile(r"(<m[io]>[a-z]{2,6}</m[io]>)(?=<m[in]>|<m(?:sub|sup|frac)>)")


def formulas(source: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and HTML of each. As in Jupyter, they are found before Markdown is read."""
    position, last = 0, {}
    while opener := _OPENER.search(source, position):
        mark, position = opener[0], opener.end()
        is_code = mark[0] == "`"
        closer = rf"\end{{{opener[1]}}}" if opener[1] else mark if is_code else _CLOSERS.get(mark)
        if not closer:
            continue
        if closer not in last:  # so that openers with no closer do not each search to the end
            last[closer] = source.rfind(closer)
        end = source.find(closer, position) if last[closer] >= position else -1
        while end > 0 and closer == "$" and source[end - 1] == "\\":
            end = source.find(closer, end + 1)
        is_inline = mark in ("$", r"\(", r"\\(", "`", "``")
        if end < 0 or (is_inline and _PARAGRAPH_END.search(source, position, end)):
            continue
        latex, position = source[position:end], end + len(closer)
        if not is_code:
            latex = f"{mark}{latex}{closer}" if opener[1] else latex
            yield opener.start(), position, _mathml(latex, "inline" if is_inline else "block")


@lru_cache(maxsize=4096)
def _mathml(latex: str, display: str) -> str:
    known = _STACKED.sub(r"\\\1{matrix}", _ALIGNED.sub(r"\\\1{align*}", _UNSEEN.sub("", latex)))
    # Macros can be made to expand without end.
    if len(latex) <= _LONGEST and not _MACRO.search(latex):
        try:
            return _FUNCTION.sub(
                r'\1<mspace width="0.17em"></mspace>', convert(known, display=display)
            )
        except Exception:  # its errors share no base class
            pass
    return f"<code>{escape(latex)}</code>"
