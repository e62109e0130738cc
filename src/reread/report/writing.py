"""Writes a report's page and its figures, and says what it wrote."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reread.report.content import Content
from reread.report.figures import draw
from reread.report.page import render_page
from reread.store.files import write_atomically
from reread.study.verdict import Verdict


class Written(Struct, frozen=True, kw_only=True):
    page: str
    size: int
    figures: list[str]
    holds: bool
    holds_gated: bool
    verdicts: list[Verdict]
    """Without their tables."""
    remarks: list[str]


def write_report(content: Content, out: Path, figures: Path | None) -> Written:
    svgs, exported = {}, []
    for section in content.sections:
        for plot in section.plots:
            files = draw(plot, ("svg", "pdf") if figures else ("svg",))
            svgs[section.name, plot.name] = files["svg"]
            for form, data in files.items():
                if figures:
                    exported.append(figures / f"{section.name}-{plot.name}.{form}")
                    write_atomically(exported[-1], data)
    page = render_page(content, svgs)
    write_atomically(out, page)
    return Written(
        page=str(out),
        size=len(page),
        figures=list(map(str, exported)),
        holds=content.holds,
        holds_gated=content.holds_gated,
        verdicts=[replace(verdict, tables=[]) for verdict in content.verdicts],
        remarks=[f"{it.name}: {text}" for it in content.sections for text in it.remarks],
    )
