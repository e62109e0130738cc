"""The README and docs/, parsed."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Block(NamedTuple):
    language: str
    file: str
    """Follows the language, in a block that the reader is to save."""
    text: str


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.stem
        tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        inline = [child for token in tokens for child in token.children or ()]
        self.blocks = [
            Block(*token.info.partition(" ")[::2], token.content)
            for token in tokens
            if token.type in ("fence", "code_block")
        ]
        self.spans = [token.content for token in inline if token.type == "code_inline"]
        self.links = [
            link for token in inline if (link := token.attrs.get("href") or token.attrs.get("src"))
        ]
        self.anchors = {
            _anchor(tokens[at + 1].content)
            for at, token in enumerate(tokens)
            if token.type == "heading_open"
        }


def _anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


PAGES = {
    path.stem: Page(path) for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
