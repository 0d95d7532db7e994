"""Fill in the HTML templates. Every value is escaped unless it is Markup."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape


def render(template: str, **values: Any) -> str:
    page = _environment().get_template(template).render(**values)
    return page.encode(errors="replace").decode()


def points_text(points: float) -> str:
    """In full, so that the figures on a page add up."""
    return f"{round(points, 6) + 0.0:.6f}".rstrip("0").rstrip(".").replace("-", "−")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("eigenlab.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["points"] = points_text
    environment.filters["with_code"] = _with_code
    return environment


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
