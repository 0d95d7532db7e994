"""Students' Markdown, code and outputs as HTML that runs nothing and fetches nothing.

What would take more than linear time to typeset is shown as plain text.
"""

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from .mathematics import formulas
from .pictures import SHOWN, Pictures, picture_html

_LONGEST_RENDERED = 50_000
_LONGEST_LINE = 1000  # of code
_MOST_UNCLOSED = 300
_MATHML = (
    "math mrow mi mn mo ms mtext mspace msub msup msubsup mfrac msqrt mroot mstyle mtable mtr mtd "
    "munder mover munderover mpadded mphantom menclose"
)
_MATHML_ATTRIBUTES = (
    "display displaystyle scriptlevel mathvariant stretchy fence form separator accent largeop "
    "movablelimits linethickness minsize maxsize lspace rspace width columnalign"
)
_TAGS = (nh3.ALLOWED_TAGS - {"area", "map"}) | {"font", *_MATHML.split()}
# In "the mean <x>" or "a<b and c>d", the brackets are mathematics.
_NOT_A_TAG = re.compile(rf"<(?!!--|/?(?:{'|'.join(_TAGS)})(?:\s*+/?>|\s++[\w-]++\s*+=))", re.I)
_TAG_NAME = re.compile(r"<(/?)(?!(?:br|hr|img|p|li|td|th|tr|mspace)\b)([a-z]\w*|[!?])", re.I)
_ANSI_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LONG_GAP = re.compile(r"\s{200,}")
_FORMULA = re.compile("\ue000(\\d+)\ue001")  # private-use characters, which Markdown leaves alone


def _keep_attribute(tag: str, name: str, value: str) -> str | None:
    if name == "href":
        # A relative link could open a handed-in page with the marker's rights.
        return value if re.match(r"https?://(?!localhost|127\.|\[::1)", value) else None
    return value


# It leaves a picture's address alone, so all that it cleans must go through `Pictures.embed`.
_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={
        "a": {"href"},
        "img": {"src", "alt", "width", "height"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        "ol": {"start"},
        "font": {"color"},
        **{tag: {"style"} for tag in ("span", "div", "p")},
        **{tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML.split()},
    },
    attribute_filter=_keep_attribute,
    filter_style_properties={"color", "font-style", "font-weight", "text-align"},
    url_schemes={"http", "https", "data", "attachment"},
)


def _typed_html(_: Any, tokens: Any, index: int, *__: Any) -> str:
    return _NOT_A_TAG.sub("&lt;", tokens[index].content)


_markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_markdown.validateLink = lambda url: True  # type: ignore[method-assign]  # the cleaner decides
_markdown.add_render_rule("html_inline", _typed_html)
_markdown.add_render_rule("html_block", _typed_html)


def markdown_html(source: str, attachments: Any = None, folder: Path | None = None) -> Markup:
    """Images are embedded from the cell's attachments, or from files in `folder`."""
    pictures = Pictures(attachments, folder)
    source = pictures.set_aside(source)
    if len(source) <= _LONGEST_RENDERED and (html := _typeset(source)) is not None:
        return pictures.embed(html)
    return text_html(source) + pictures.attached()


def code_html(source: str) -> Markup:
    if len(source) > _LONGEST_RENDERED or _LONG_GAP.search(source):
        return text_html(source)
    is_wide = any(len(line) > _LONGEST_LINE for line in source.split("\n"))
    return text_html(source) if is_wide else _highlighted(source)


def code_styles() -> Markup:
    return Markup(HtmlFormatter().get_style_defs(".highlight"))


def text_html(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(_ANSI_CODE.sub("", text))


def output_html(output: dict[str, Any]) -> Markup:
    if output["output_type"] == "stream":
        return text_html("".join(output["text"]))
    if output["output_type"] == "error":
        return text_html("\n".join(output["traceback"]))
    data = {
        kind: "".join(content) for kind, content in output["data"].items() if "json" not in kind
    }
    if data.keys() & SHOWN:
        return picture_html(data)
    unshown = [kind for kind in output["data"] if not kind.startswith("text/")]
    pictures = Pictures()
    html = pictures.set_aside(data.get("text/html", ""))
    if not _is_tangled(html):
        cleaned = pictures.embed(_cleaner.clean(html))
        if "<img" in cleaned or re.search(r"(^|>)\s*+[^<\s]", cleaned):
            return cleaned
    if text := data.get("text/markdown") or data.get("text/latex"):
        return markdown_html(text)
    # A figure that a script would draw, such as Plotly's, leaves nothing once it is cleaned.
    unshown += ["text/html"] * bool(html)
    plain = text_html(data.get("text/plain", ""))
    return plain + picture_html(dict.fromkeys(unshown, "")) if unshown else plain


@lru_cache(maxsize=1024)
def _highlighted(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter()))


@lru_cache(maxsize=1024)
def _typeset(source: str) -> str | None:
    source = _LONG_GAP.sub(lambda gap: "\n\n" if "\n" in gap[0] else " ", source)
    source, position = source.replace("\ue000", ""), 0
    pieces, typeset = [], list[str]()
    for start, end, formula in formulas(source):
        pieces += [source[position:start], f"\ue000{len(typeset)}\ue001"]
        typeset.append(formula)
        position = end
    text = "".join([*pieces, source[position:]])
    if _is_tangled(text) or text.count("[") - text.count("]") > _MOST_UNCLOSED:
        return None
    try:
        html = _FORMULA.sub(lambda found: typeset[int(found[1])], _markdown.render(text))
    except Exception:  # whatever the renderer makes of it, the marker must be able to read it
        return None
    return None if _is_tangled(html) else _cleaner.clean(html)


def _is_tangled(html: str) -> bool:
    """Cleaning takes time that grows with the square of the nesting."""
    unclosed, depth = Counter[str](), 0
    for closes, name in _TAG_NAME.findall(html):
        change = -min(unclosed[name], 1) if closes else 1
        unclosed[name] += change
        if (depth := depth + change) > _MOST_UNCLOSED:
            return True
    return False
