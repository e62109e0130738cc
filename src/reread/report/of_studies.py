"""The content of a report on an archive's studies."""

from collections import Counter
from collections.abc import Sequence

from reread.errors import BadInput, Damage, Miss
from reread.evidence.trail import Trail
from reread.phrases import counted
from reread.release.public import publishable_tables
from reread.report.checks import archive_verdict, study_verdict
from reread.report.content import Content, Section
from reread.report.drilldown import Json, StudyEvidence, cell_entries
from reread.report.packing import Blocks
from reread.report.plots import plots_of
from reread.store.archive import Archive
from reread.store.canonical import digest
from reread.study.layout import Layout, named_study, study_names
from reread.study.lock import GatedStoreAbsent, Locked, has_been_run, is_gated, open_lock
from reread.study.replay import ReplayTerms
from reread.study.tabulate import cells_by_id

WITHHELD = "This study is gated. The page holds its tables and figures, and none of its cases."
DAMAGED = "Its cases are not shown, since some of their files or calls are damaged."


def studies_content(
    archive: Archive, given: Sequence[str], terms: ReplayTerms, replay: bool, max_images: int
) -> Content:
    names = list(dict.fromkeys(named_study(archive.root, each) for each in given))
    names = names or [name for name in study_names(archive.root) if has_been_run(archive, name)]
    if not names:
        raise BadInput("this archive holds no study that has been run, and so nothing to report")
    content = Content(
        title=f"Report on {counted(len(names), 'study')}",
        verdict=archive_verdict(archive, terms.places, terms.show_gated),
        sections=[],
        blocks=Blocks(max_images),
        holds_gated=False,
    )
    for name in names:
        verdict = study_verdict(archive, name, terms, replay)
        section = Section(name=name, title=name, verdict=verdict, tables=verdict.tables)
        if section.tables and is_gated(archive, Layout(name)) and not terms.show_gated:
            _keep_publishable(section, archive)
        section.plots = plots_of(section.tables)
        content.sections.append(section)
        index = {"study": name, "cells": cell_entries(section.tables, {}), "withheld": ""}
        try:
            trail = Trail(open_lock(archive, name), terms.show_gated)
            content.holds_gated |= trail.locked.gated and not trail.hidden
            _add_evidence(section, trail, index, terms, content.blocks)
        except GatedStoreAbsent:
            section.remarks.append("This study is gated, and its results are not in this copy.")
        except Damage, Miss:
            section.remarks.append(DAMAGED)
            index["withheld"] = DAMAGED
        content.blocks.add_json(f"{name}-index", index)
    if len(names) == 1:
        content.title = content.sections[0].title
    return content


def _keep_publishable(section: Section, archive: Archive) -> None:
    """A cell over a few cases, or over a column of ids, would disclose as much here."""
    every = cells_by_id(section.tables)
    section.tables = publishable_tables(open_lock(archive, section.name))
    if count := len(every.keys() - cells_by_id(section.tables).keys()):
        section.remarks.append(f"Left out, as from a public release: {counted(count, 'cell')}.")


def _add_evidence(
    section: Section, trail: Trail, index: Json, terms: ReplayTerms, blocks: Blocks
) -> None:
    section.facts = _facts(trail.locked)
    section.title, section.about = trail.title, trail.about
    index["cells"] = cell_entries(section.tables, trail.cells_behind())
    if trail.hidden:
        section.remarks.append(WITHHELD)
        index["withheld"] = WITHHELD
        return
    before = blocks.cases_left_out, blocks.images_left_out
    StudyEvidence(trail, terms.places, blocks, section.name).fill(index)
    cases, images = blocks.cases_left_out - before[0], blocks.images_left_out - before[1]
    for count, noun in ((cases, "transcript"), (images, "image")):
        if count:
            section.remarks.append(f"Left out: {counted(count, noun)}. Each case says why.")


def _facts(locked: Locked) -> dict[str, str]:
    lock = locked.lock
    outcomes: Counter[str] = sum((Counter(arm.outcomes) for arm in lock.arms.values()), Counter())
    exclusions = [(name, cohort.exclusions) for name, cohort in lock.cohorts.items()]
    exclusions += [(name, arm.exclusions) for name, arm in lock.arms.items()]
    excluded = [
        f"{count:,} from {name} ({reason})"
        for name, reasons in exclusions
        for reason, count in reasons.items()
    ]
    facts = {
        "Models": ", ".join(
            served if served.startswith(name) else f"{name} (served as {served})"
            for name, served in lock.served.items()
        ),
        "Cohorts": ", ".join(
            f"{name} ({counted(it.cases, 'case')})" for name, it in lock.cohorts.items()
        ),
        "Excluded": "; ".join(excluded),
        "Replies read": ", ".join(f"{count:,} {name}" for name, count in outcomes.most_common()),
        # A gated lock is salted, so its digest says nothing of what it holds.
        "Lock": f"SHA-256 {digest(lock.encoded())}",
    }
    return {name: text for name, text in facts.items() if text}
