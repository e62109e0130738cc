"""Checks a locked study: its tables from its rows and, for replay, its rows from its calls."""

import re
from collections.abc import Callable

from reread.errors import Damage
from reread.phrases import counted
from reread.store.archive import Archive
from reread.study.lock import GatedStoreAbsent, Locked, open_lock
from reread.study.lock_audit import lock_findings
from reread.study.tabulate import (
    TABLE_FILES,
    cells_by_id,
    moved_cells,
    published_tables,
    rebuild_tables,
)
from reread.study.verdict import Claim, ClaimName, Finding, Verdict
from reread.tables.result import Table
from reread.tables.sandbox import SANDBOX
lazy from reread.tables.formats import render
lazy from reread.tables.screens import screen_rows

_NUMBER = re.compile(rb"[-+]?[0-9][0-9.]*")

Check = Callable[[Locked, Verdict], None]


def check_study(archive: Archive, name: str, checks: dict[ClaimName, Check]) -> Verdict:
    verdict = Verdict(study=name)
    SANDBOX.start()  # DuckDB loads on another core meanwhile.
    try:
        locked = open_lock(archive, name)
    except GatedStoreAbsent as absent:
        verdict.claims = [Claim(claim, "unchecked", str(absent)) for claim in checks]
        return verdict
    except Damage as damage:
        verdict.claims = [Claim(claim, "failed", "the lock is damaged") for claim in checks]
        verdict.findings.append(Finding(name, str(damage)))
        return verdict
    verdict.findings += lock_findings(locked)
    if not locked.study_file_is_unchanged():
        verdict.next_steps.append(
            f"`reread diff {name}` shows the change to the study file. If you meant it, "
            f"`reread run {name}` makes the missing calls and locks the study anew."
        )
    for claim, check in checks.items():
        try:
            check(locked, verdict)
        except Damage as damage:
            verdict.claims.append(Claim(claim, "failed", "the archive is damaged"))
            if (finding := Finding(name, str(damage))) not in verdict.findings:
                verdict.findings.append(finding)
    return verdict


def why_unchecked(run: str) -> str:
    return (
        "a named run of a program, which reread never starts by itself. "
        f"`reread exec --name {run} -- COMMAND` replays it."
    )


def check_tables(locked: Locked, verdict: Verdict) -> None:
    tables, published = rebuild_tables(locked), published_tables(locked)
    moved = dict(moved_cells(published, tables))
    misprinted = not moved and _check_printed_forms(locked, published, verdict)
    verdict.tables = tables
    verdict.findings += [
        Finding(f"cell {cell}", f"does not follow from the rows: {how}")
        for cell, how in moved.items()
    ]
    cells = counted(len(cells_by_id(tables)), "cell")
    if moved:
        verdict.claims.append(Claim("tables", "failed", f"{len(moved):,} of {cells} differ"))
    elif misprinted:
        verdict.claims.append(Claim("tables", "failed", "a printed table has other numbers"))
    else:
        summary = f"{cells} in {counted(len(tables), 'table')} from the locked rows"
        verdict.claims.append(Claim("tables", "held", summary))


def check_and_screen_tables(locked: Locked, verdict: Verdict) -> None:
    check_tables(locked, verdict)
    verdict.notices += [
        f"arm {hit.source}, {hit.screen.replace('_', ' ')}: {hit.reason}"
        for hit in screen_rows(locked.rows_files())
    ]


def _check_printed_forms(locked: Locked, tables: list[Table], verdict: Verdict) -> bool:
    """A later release may lay a table out otherwise, which is no fault of the archive's."""
    before = len(verdict.findings)
    for form, file in TABLE_FILES.items():
        relative = locked.layout.tables(file)
        stored, printed = locked.file(relative).read_bytes(), render(tables, form).encode()
        if stored == printed or form == "json":
            continue
        if _NUMBER.sub(b"", stored) == _NUMBER.sub(b"", printed):
            verdict.findings.append(
                Finding(relative, "prints other numbers than tables.json holds")
            )
        else:
            verdict.unchecked.append(
                f"{relative} is not laid out as this release prints it. Take the numbers from "
                f"`reread tables {locked.name} --format {form}`."
            )
    return len(verdict.findings) > before
