"""A claims check for reading: what differs, what could not be checked, the tables, the screens."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from reread.claims.check import Checked, Claim
from reread.phrases import some_of
from reread.tables import display
from reread.tables.formats import csv_text, markdown_text, render
from reread.tables.result import Table
from reread.tables.terminal import paragraph

FEW = 6  # ids or files named in a line, unless all are asked for
ON_CLAIMS = ("by_construction", "forced_direction", "rounded_p")  # the rest are found per file


class Item(NamedTuple):
    line: str
    detail: str = ""


class Section(NamedTuple):
    title: str
    items: list[Item]


def summarise(checked: Checked, format: str, everything: bool) -> str:
    if format == "csv":
        return _csv(checked.claims)
    shown = [table for table in checked.tables if everything or table.id in checked.main]
    tables = render([_with_verdict(table, checked.claims) for table in shown], format)
    if format == "latex":
        return tables
    write = _markdown if format == "markdown" else _terminal
    limit = None if everything else FEW
    before = [_differing(checked.claims), _unchecked(checked.claims, limit)]
    screens = _screens(checked, limit)
    blocks = [
        write(Section(checked.title, [Item(tally(checked.claims))])),
        *(write(section) for section in before if section.items),
        tables,
        write(screens) if screens.items else "",
    ]
    if hidden := len(checked.tables) - len(shown):
        blocks.append(f"{tally(checked.claims)} Add --all for {hidden} more tables.\n")
    return "\n".join(filter(None, blocks))


def tally(claims: list[Claim]) -> str:
    count = Counter(claim.status for claim in claims)
    return (
        f"Claims: {len(claims)}. Matching: {count['matches']}. Differing: {count['differs']}. "
        f"Unchecked: {count['unchecked']}."
    )


def _differing(claims: list[Claim]) -> Section:
    items = []
    for claim in claims:
        if claim.status == "differs" and (cell := claim.cell):
            found = f"{cell.value:.6g}" + (f" ({shown})" if (shown := display.counts(cell)) else "")
            found += f", where {cell.filter}" if cell.filter else ""
            notes = [
                f"The {claim.origin} states {claim.stated}. The rows give {found}.",
                claim.note,
            ]
            notes += [display.describe(mark) + "." for mark in claim.marks]
            items.append(Item(claim.id, " ".join(notes)))
    return Section("Differs", items)


def _unchecked(claims: list[Claim], limit: int | None) -> Section:
    unchecked = ((claim.note, claim.id) for claim in claims if claim.status == "unchecked")
    return Section("Cannot be checked", _grouped(unchecked, limit))


def _screens(checked: Checked, limit: int | None) -> Section:
    """By kind of finding, since the same flaw tends to recur from file to file."""
    found = [(hit.screen, hit.reason, hit.source) for hit in checked.screens]
    for claim in checked.claims:
        found += [(m.screen, m.reason, claim.id) for m in claim.marks if m.screen in ON_CLAIMS]
    items = []
    for screen in dict.fromkeys(screen for screen, _, _ in found):
        name = screen.replace("_", " ").capitalize()
        groups = _grouped(((why, where) for kind, why, where in found if kind == screen), limit)
        if limit is None:
            items += [Item(f"{name}: {reason}", places) for reason, places in groups]
        else:
            items.append(Item(name, "; ".join(reason for reason, _ in groups)))
    return Section("Validity screens" + (" (--all says where)" if limit else ""), items)


def by_reason(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for reason, name in pairs:
        groups.setdefault(reason, []).append(name)
    return groups


def _grouped(pairs: Iterable[tuple[str, str]], limit: int | None) -> list[Item]:
    return [Item(reason, some_of(names, limit)) for reason, names in by_reason(pairs).items()]


def _with_verdict(table: Table, claims: list[Claim]) -> Table:
    cells = {cell.id: cell for cell in table.cells}
    own = [claim for claim in claims if claim.id in cells and claim.status != "unchecked"]
    differing = [f"{c.id} (stated: {c.stated})" for c in own if c.status == "differs"]
    verdict = f"Stated figures that match: {len(own) - len(differing)} of {len(own)}."
    if differing:
        verdict += f" Differing: {', '.join(differing)}."
    return replace(table, note=f"{verdict} {table.note}") if own else table


def _terminal(section: Section) -> str:
    lines = paragraph(section.title)
    for line, detail in section.items:
        lines += paragraph(line, "  ") + paragraph(detail, "      ", hanging="")
    return "\n".join(lines) + "\n"


def _markdown(section: Section) -> str:
    lines = [f"## {markdown_text(section.title)}", ""]
    for line, detail in section.items:
        lines.append(
            f"- {markdown_text(line)}" + (f"\n  - {markdown_text(detail)}" if detail else "")
        )
    return "\n".join(lines) + "\n"


def _csv(claims: list[Claim]) -> str:
    own = ("id", "stated", "recomputed", "status", "origin", "note")
    of_cell = ("numerator", "denominator", "abstained", "low", "high", "filter", "definition")
    rows = (
        [
            *(getattr(claim, name) for name in own),
            *(getattr(claim.cell, name, None) for name in of_cell),
            "; ".join(map(display.describe, claim.marks)),
        ]
        for claim in claims
    )
    return csv_text([[*own, *of_cell, "marks"], *rows])
