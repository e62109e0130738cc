"""The content of a report on a paper's claims."""

from pathlib import Path

from reread.claims.check import Checked, check_claims
from reread.claims.claim_set import ClaimSet
from reread.claims.rows import rows_in
from reread.claims.summary import by_reason, tally
from reread.errors import BadInput
from reread.evidence.derivation import derived_from
from reread.report.content import Content, Section
from reread.report.drilldown import Json, case_groups, cell_entries
from reread.report.packing import Blocks
from reread.report.plots import plots_of
from reread.study.tabulate import cells_by_id
from reread.tables import display
from reread.tables.build import cases_read
from reread.tables.result import Mark

NAME = "claims"
WITHHELD = (
    "The rows behind this number are left out, since nothing says whether they are gated. "
    "A report made with --show-gated lists them."
)


def claims_content(claims: ClaimSet, folder: Path, show_gated: bool) -> Content:
    checked = check_claims(claims, folder)
    if checked.mistakes:
        raise BadInput(checked.mistakes[0])
    if not checked.tables:
        raise BadInput(f"{folder}: holds none of the files that the claims read")
    main = [table for table in checked.tables if table.id in checked.main]
    unchecked = [(it.note, it.id) for it in checked.claims if it.status == "unchecked"]
    screens = [(display.describe(Mark(it.screen, it.reason)), it.source) for it in checked.screens]
    section = Section(
        name=NAME,
        title=checked.title,
        about=tally(checked.claims),
        facts={
            "Checked": "Tables: whether each stated number follows from the per-case rows, to "
            "within half a unit of its last printed digit.",
            "Not checked": "Verify and replay. These rows come with no lock and no recorded "
            "calls, so nothing here shows that they are what a model answered.",
        },
        stated={claim.id: claim for claim in checked.claims},
        listings={
            f"Claims that cannot be checked ({len(unchecked)})": by_reason(unchecked),
            f"What the validity screens found in the rows ({len(screens)})": by_reason(screens),
        },
        plots=plots_of(main),
        tables=main,
        further_tables=[table for table in checked.tables if table.id not in checked.main],
    )
    blocks = Blocks(max_images=0)
    blocks.add_json(f"{NAME}-index", _index(claims, checked, folder if show_gated else None))
    return Content(title=checked.title, sections=[section], blocks=blocks, holds_gated=show_gated)


def _index(claims: ClaimSet, checked: Checked, folder: Path | None) -> Json:
    cells = cells_by_id(checked.tables)
    entries = cell_entries(checked.tables, derived_from(claims.tables, cells))
    for claim in checked.claims:
        if claim.id in entries and claim.stated is not None:
            stated = f"{claim.stated}, by the {claim.origin}: {claim.status}. {claim.note}"
            entries[claim.id]["stated"] = stated
            entries[claim.id]["notes"] = [display.describe(mark) + "." for mark in claim.marks]
    numbers: dict[str, int] = {}
    read = cases_read(claims.tables, rows_in(folder), cells) if folder else {}
    for id_, behind in read.items():
        placed = [(numbers.setdefault(each.case, len(numbers)), each) for each in behind]
        entries[id_]["groups"] = case_groups(cells[id_], placed)
    listed = [{"id": name} for name in numbers]
    return {"cells": entries, "cases": listed, "withheld": "" if folder else WITHHELD}
