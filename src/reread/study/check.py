"""Checks a locked study: its tables from its rows and, for replay, its rows from its calls."""

from collections.abc import Callable

from reread.errors import Damage
from reread.store.archive import Archive
from reread.study.lock import GatedStoreAbsent, Locked, open_lock
from reread.study.tabulate import cells_by_id, moved_cells, published_tables, rebuild_tables
from reread.study.verdict import Claim, ClaimName, Finding, Verdict, counted
from reread.study.verify import lock_findings

Check = Callable[[Locked, Verdict], None]


def check_study(archive: Archive, name: str, checks: dict[ClaimName, Check]) -> Verdict:
    verdict = Verdict(study=name)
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
            f"Restore the study file or, if you meant the change, `reread run {name}` makes the "
            "missing calls and locks it anew."
        )
    for claim, check in checks.items():
        try:
            check(locked, verdict)
        except Damage as damage:
            verdict.claims.append(Claim(claim, "failed", "the archive is damaged"))
            if (finding := Finding(name, str(damage))) not in verdict.findings:
                verdict.findings.append(finding)
    return verdict


def check_tables(locked: Locked, verdict: Verdict) -> None:
    for relative in locked.lock.files:
        if relative.startswith(locked.layout.tables("")):
            locked.file(relative)
    tables = rebuild_tables(locked)
    moved = dict(moved_cells(published_tables(locked), tables))
    verdict.tables = tables
    verdict.findings += [
        Finding(f"cell {cell}", f"does not follow from the rows: {how}")
        for cell, how in moved.items()
    ]
    cells = counted(len(cells_by_id(tables)), "cell")
    if moved:
        verdict.claims.append(Claim("tables", "failed", f"{len(moved):,} of {cells} differ"))
    else:
        summary = f"{cells} in {counted(len(tables), 'table')} from the locked rows"
        verdict.claims.append(Claim("tables", "held", summary))
