"""The templates, and the functions that they may call."""

import re
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.responses import HTMLResponse

from eyecatch import formatting

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(getattr(find_spec("plotly"), "origin", "")).parent / "package_data" / "plotly.min.js"


def render(template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    page = _templates.get_template(template).render(values)
    # A file's name may hold bytes that are no text.
    return HTMLResponse(page.encode(errors="replace"), status)


def link(path: str, query: QueryParams | None = None, /, **changes: object) -> str:
    """Make an address. Names go into its query, where `..` and `/` are mere text."""
    kept = [pair for pair in (query.multi_items() if query else []) if pair[0] not in changes]
    text = urlencode([*kept, *((k, v) for k, v in changes.items() if v is not None)], doseq=True)
    return f"{path}?{text}" if text else path


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def sentence(text: str) -> str:
    """Our messages begin in lower case, to follow `error:`. A name at the start stays as it is."""
    return text[0].upper() + text[1:] if re.match("[a-z]+ ", text) else text


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    bytecode_cache=FileSystemBytecodeCache(pattern="eyecatch-%s.cache"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "link": link,
    "plotly": link("/plotly/plotly.min.js", v=PLOTLY.stat().st_size),
}
_templates.filters |= {each.__name__: each for each in (duration, ago, sentence)} | {
    name: getattr(formatting, name) for name in ("cell", "figure", "percent", "size", "setting")
}
