"""A difference for a terminal, from causes to effects. The command makes each line printable."""

from collections.abc import Iterator
from typing import get_args

from reread.evidence.cell_words import in_brief, in_full
from reread.evidence.changes import Change, Difference, Group, Kind, MovedCell, edits
from reread.phrases import counted, some_of
from reread.tables.display import one_line
from reread.tables.terminal import paragraph

LISTED = 20
"""Changes or cells under one heading, unless all are asked for."""
CHANGES_PER_EXAMPLE = 4
CASES_NAMED = 5

Lines = Iterator[str]


def difference_lines(difference: Difference, everything: bool) -> Lines:
    limit = None if everything else LISTED
    heading = f"{difference.study}: from {difference.old} to {difference.new}"
    if difference.only_in:
        yield f"{difference.study}: only in {difference.only_in}"
    elif difference.differs:
        yield heading
    else:
        yield difference.study if difference.notes else f"{heading}, nothing changed"
    for name in ("wording", "settings", "inputs", "tools"):
        if changes := getattr(difference, name):
            yield f"\n{name}"
            yield from _changes(changes, "  ", limit)
    for kind in get_args(Kind):
        if groups := [group for group in difference.groups if group.kind == kind]:
            yield f"\n{kind}"
            yield from _groups(groups, everything)
    if difference.plan:
        yield from _outlook(difference, limit)
    elif difference.cell_count:
        yield f"\ncells: {len(difference.cells):,} of {difference.cell_count:,} moved"
        yield from (line for cell in difference.cells[:limit] for line in _cell(cell))
        yield from _more(len(difference.cells), limit, "  ")
    for note in difference.notes:
        yield from paragraph(note, "  ", hanging="")


def _changes(changes: list[Change], indent: str, limit: int | None) -> Lines:
    for change in changes[:limit]:
        yield from (f"{indent}{one_line(change.key)}: {line}" for line in edits(change))
    yield from _more(len(changes), limit, indent)


def _more(count: int, limit: int | None, indent: str) -> Lines:
    if limit and count > limit:
        yield f"{indent}and {count - limit:,} more (--all lists them)"


def _groups(groups: list[Group], everything: bool) -> Lines:
    """An edit that shows in every arm is spelt out once."""
    seen = set()
    for group in groups:
        yield f"  {group.within}: {group.count:,} {group.how}"
        for example in group.examples:
            lines = tuple(
                _changes(example.changes, "      ", None if everything else CHANGES_PER_EXAMPLE)
            )
            if lines not in seen or not lines:
                place = ", ".join(filter(None, (example.case, example.place)))
                yield from (f"    such as case {one_line(place)}", *lines)
            seen.add(lines)


def _cell(moved: MovedCell) -> Lines:
    old, new = (in_brief(it, moved.digits) if it else "absent" for it in (moved.old, moved.new))
    if old == new and moved.old and moved.new:
        old, new = (in_full(cell, moved.digits + 2) for cell in (moved.old, moved.new))
    yield f"  {one_line(moved.id)}: {old} -> {new}"
    if moved.cases:
        named = one_line(some_of(moved.cases, CASES_NAMED))
        yield f"      through {counted(len(moved.cases), 'case')}: {named}"


def _outlook(difference: Difference, limit: int | None) -> Lines:
    tables = list(difference.may_move)
    count = sum(map(len, difference.may_move.values()))
    yield f"\ncells: {count:,} of {difference.cell_count:,} may move"
    if tables:
        yield from paragraph(f"in {some_of(tables, limit or len(tables))}", "  ", hanging="")
