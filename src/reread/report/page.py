"""Lays a report out as one HTML file, which may load nothing and run only its own script."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reread.evidence.cell_words import row_label
from reread.phrases import some_of
from reread.report.content import Content
from reread.report.figures import describe
from reread.tables import display

ASSETS = Path(__file__).with_name("assets")


def render_page(content: Content, svgs: Mapping[tuple[str, str], bytes]) -> bytes:
    """`svgs` holds the figures by section and name."""
    style, script = ((ASSETS / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_allowed(style)}; "
        f"script-src {_allowed(script)}; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        display=display,
        describe=describe,
        some_of=some_of,
        row_label=row_label,
        link=lambda **route: "#" + urlencode(route, errors="backslashreplace"),
        svgs={key: b64encode(svg).decode() for key, svg in svgs.items()},
    )
    page = environment.get_template("page.html").render(
        content=content, style=style, script=script, policy=policy, version=version("reread")
    )
    return page.encode(errors="backslashreplace")


def _allowed(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
