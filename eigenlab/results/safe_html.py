"""Students' Markdown, code and outputs as HTML that runs nothing and fetches nothing."""

import base64
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import nh3
from latex2mathml.converter import convert
from markupsafe import Markup, escape
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_LONGEST_RENDERED = 50_000
_MATHML = (
    "math mrow mi mn mo ms mtext mspace msub msup msubsup mfrac msqrt mroot mstyle mtable mtr mtd "
    "munder mover munderover mpadded mphantom menclose"
)
_MATHML_ATTRIBUTES = (
    "display displaystyle scriptlevel mathvariant stretchy fence form separator accent largeop "
    "movablelimits linethickness minsize maxsize lspace rspace width columnalign"
)
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpeg|gif|svg\+xml);base64,[A-Za-z0-9+/=\s%]*")
_TAGS = (nh3.ALLOWED_TAGS - {"area", "map"}) | set(_MATHML.split())
# In "the mean <x>" or "a<b and c>d", the brackets are mathematics.
_NOT_A_TAG = re.compile(rf"<(?!!--|/?(?:{'|'.join(_TAGS)})(?:\s*/?>|\s+[\w-]+\s*=))", re.I)
_ANSI_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def _keep_attribute(tag: str, name: str, value: str) -> str | None:
    if name == "src":
        return value if _EMBEDDED_IMAGE.fullmatch(value) else None
    if name == "href":
        # A relative link could open a handed-in page with the marker's rights.
        return value if re.match(r"https?://(?!localhost|127\.|\[::1)", value) else None
    return value


_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={
        "a": {"href"},
        "img": {"src", "alt", "width", "height"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        "ol": {"start"},
        **{tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML.split()},
    },
    attribute_filter=_keep_attribute,
    url_schemes={"http", "https", "data"},
)


class _Renderer(IPythonRenderer):
    """Typesets mathematics as MathML, which browsers draw with no script."""

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def inline_html(self, html: str) -> str:
        return self._with_images(_NOT_A_TAG.sub("&lt;", html))

    def block_html(self, html: str) -> str:
        return self._with_images(_NOT_A_TAG.sub("&lt;", html))

    def _with_images(self, html: str) -> str:
        # Embedding closes every open tag, so it is kept to where it is needed.
        return str(super().inline_html(html)) if "<img" in html else html

    def image(self, text: str, url: str, title: str | None = None) -> str:
        if (
            url.startswith("attachment:")
            and url.removeprefix("attachment:") not in self.attachments
        ):
            return f"[missing image: {escape(url)}]"
        return str(super().image(text, url, title))


def markdown_html(source: str, attachments: Any = None, folder: Path | None = None) -> Markup:
    """Images are embedded from the cell's attachments, or from files in `folder`."""
    if "![" in source or "<img" in source:
        return _render(source, attachments, folder)
    return _render_without_images(source)


@lru_cache(maxsize=1024)
def code_html(source: str) -> Markup:
    if len(source) > _LONGEST_RENDERED:
        return text_html(source)
    return Markup(highlight(source, PythonLexer(), HtmlFormatter()))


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
    if "image/svg+xml" in data:  # shown through <img>, where its scripts cannot run
        data["image/svg+xml"] = base64.b64encode(data["image/svg+xml"].encode()).decode()
    for kind in ("image/png", "image/jpeg", "image/svg+xml"):
        if kind in data:
            return Markup('<img alt="A figure" src="data:{};base64,{}">').format(kind, data[kind])
    if "text/html" in data:
        return _cleaned(data["text/html"])
    if text := data.get("text/markdown") or data.get("text/latex"):
        return markdown_html(text)
    return text_html(data.get("text/plain", ""))


@lru_cache(maxsize=1024)
def _render_without_images(source: str) -> Markup:
    return _render(source, None, None)


def _render(source: str, attachments: Any, folder: Path | None) -> Markup:
    if len(source) > _LONGEST_RENDERED:
        return text_html(source)
    renderer = _Renderer(
        escape=False,
        attachments=attachments,
        exclude_anchor_links=True,
        embed_images=folder is not None,
        path=str(folder),
    )
    try:
        return _cleaned(MarkdownWithMath(renderer=renderer).render(source))
    except Exception:  # whatever the renderer makes of it, the marker must be able to read it
        return text_html(source)


def _cleaned(html: str) -> Markup:
    # Cleaning takes time that grows with the square of the nesting.
    return (
        text_html(html) if html.count("<") > _LONGEST_RENDERED / 2 else Markup(_cleaner.clean(html))
    )


def _mathml(latex: str, display: str) -> str:
    try:
        return str(convert(latex, display=display))
    except Exception:  # its errors share no base class
        return f"<code>{escape(latex)}</code>"
