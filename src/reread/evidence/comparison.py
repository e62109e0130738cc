"""Compares two locked runs, from the study file down to the cells."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from reread.errors import Damage, Miss
from reread.evidence.causes import Tally, request_changes
from reread.evidence.changes import Change, Difference, MovedCell, changed
from reread.evidence.images import cue_names
from reread.evidence.study_file import locked_settings
from reread.evidence.trail import Trail, is_score
from reread.evidence.transcript import reading_of
from reread.store.canonical import SHORT
from reread.store.records import Request
from reread.store.store import Store
from reread.study.lock import Lock, Locked
from reread.study.manifests import Step, locked_cases, locked_drawings, locked_steps
from reread.study.tabulate import TABLE_FILES, moved_cells


def compare(old: Locked, new: Locked, difference: Difference, show_gated: bool) -> Difference:
    difference.differs = old.lock != new.lock
    if difference.differs:
        hidden = (old.gated or new.gated) and not show_gated
        _Comparison(old, new, Tally(difference, hidden)).run()
    return difference


class _Comparison:
    def __init__(self, old: Locked, new: Locked, tally: Tally) -> None:
        self._old, self._new, self._tally = old, new, tally
        self._difference, self._layouts = tally.difference, (old.layout, new.layout)
        # The tally does the hiding here, since gated changes are still counted.
        self._trails = Trail(old, show_gated=True), Trail(new, show_gated=True)
        # Nothing stored changes, so today's cache usually holds yesterday's calls too.
        self._stores: list[Store] = [new.store, old.store]

    def run(self) -> None:
        old, new = self._old.lock, self._new.lock
        self._difference.tools = changed(_tools(old), _tools(new))
        self._tally.inputs(old.cohorts, new.cohorts)
        parts = {
            "the study files": self._study_files,
            "cases": self._cases,
            "pixels": self._pixels,
            "calls": self._calls,
            "rows": self._rows,
            "cells": self._cells,
        }
        unread = []
        for name, part in parts.items():
            try:
                part()
            except Damage, Miss:
                unread.append(name)
        if unread:
            self._difference.notes.append(
                f"Not compared: {', '.join(unread)}. Their files differ, and those of one side "
                "are absent or damaged. Give a sound copy of the whole archive, or a git revision."
            )

    def _differ(self, old_path: str, new_path: str) -> bool:
        return self._old.lock.files.get(old_path) != self._new.lock.files.get(new_path)

    def _study_files(self) -> None:
        if self._old.lock.study_file != self._new.lock.study_file:
            old, new = locked_settings(self._old), locked_settings(self._new)
            if old is None or new is None:
                raise Miss
            self._tally.study_files(old, new)

    def _cases(self) -> None:
        for cohort in self._old.lock.cohorts | self._new.lock.cohorts:
            if self._differ(*(it.cases(cohort) for it in self._layouts)):
                sides = (self._old, self._new)
                cases = (
                    locked_cases(it, cohort) if cohort in it.lock.cohorts else () for it in sides
                )
                self._tally.cases(cohort, *cases)

    def _pixels(self) -> None:
        if not self._differ(*(it.pixels for it in self._layouts)):
            return
        old, new = _drawings(self._old), _drawings(self._new)
        for (cohort, case, cues, _), was, now in _paired(old, new):
            if was is None or now is None:
                self._tally.add(("pixels", cohort, "added" if now else "removed"), case, cues)
            elif was["pixels"] != now["pixels"]:
                changes = partial(changed, was, now)
                self._tally.add(("pixels", cohort, "changed"), case, cues, changes)

    def _calls(self) -> None:
        if not self._differ(*(it.calls for it in self._layouts)):
            return
        old, new = (
            {(it.cohort, it.case, it.arm, it.step): it for it in locked_steps(side)}
            for side in (self._old, self._new)
        )
        for (_, case, arm, name), was, now in _paired(old, new):
            if was == now:
                continue
            if any(step and is_score(step) for step in (was, now)):
                self._tally.add(("scores", arm, "changed"), case, name)
            elif was is None or now is None:
                self._tally.add(("steps", arm, "added" if now else "removed"), case, name)
            else:
                self._step(was, now)

    def _step(self, was: Step, now: Step) -> None:
        note = partial(self._tally.add, case=now.case, place=now.step)
        if was.key != now.key:
            note(("requests", now.arm, "changed"), changes=partial(self._requests, was, now))
        if was.reply != now.reply:
            texts = [self._reply_text(step) for step in (was, now)]
            # The raw body of any new reply has a new id and time, whatever the model said.
            if was.key == now.key or texts[0] != texts[1]:
                how = "changed, to the same request" if was.key == now.key else "changed"
                changes = changed({"text": texts[0]}, {"text": texts[1]})
                note(("replies", now.arm, how), changes=changes.copy)
        if (was.outcome, was.answer) != (now.outcome, now.answer):
            how = "changed, of the same reply" if was.reply == now.reply else "changed"
            reading = [Change("read as", reading_of(was), reading_of(now))]
            note(("readings", now.arm, how), changes=reading.copy)

    def _requests(self, was: Step, now: Step) -> list[Change]:
        old, new = self._request(was), self._request(now)
        if old is None or new is None:
            return [Change("key (a request is in neither cache)", was.key[:SHORT], now.key[:SHORT])]
        return request_changes(old, new)

    def _request(self, step: Step) -> tuple[Request, int] | None:
        return next((it.call(step.key) for it in self._stores if it.replies(step.key)), None)

    def _reply_text(self, step: Step) -> str | None:
        reply = next(filter(None, (it.pinned(step.key, step.reply) for it in self._stores)), None)
        return reply.text if reply else f"(reply {step.reply[:SHORT]}, which is in neither cache)"

    def _rows(self) -> None:
        for arm in self._old.lock.arms | self._new.lock.arms:
            if self._differ(*(it.rows(arm) for it in self._layouts)):
                rows = (it.rows(arm) if arm in it.locked.lock.arms else {} for it in self._trails)
                self._tally.by_case("rows", arm, *rows)

    def _cells(self) -> None:
        old, new = self._trails
        self._difference.cell_count = len(new.cells)
        if not self._differ(*(it.tables(TABLE_FILES["json"]) for it in self._layouts)):
            return
        moved = [id_ for id_, _ in moved_cells(old.tables, new.tables)]
        digits = {cell.id: it.digits for it in (*old.tables, *new.tables) for cell in it.cells}
        movers = self._movers([id_ for id_ in moved if id_ in old.cells and id_ in new.cells])
        self._difference.cells = [
            MovedCell(id_, old.cells.get(id_), new.cells.get(id_), digits[id_], movers.get(id_, []))
            for id_ in moved
        ]

    def _movers(self, cells: list[str]) -> dict[str, list[str]]:
        if self._tally.hidden or not cells:
            return {}
        sides = [trail.cases_behind(cells) for trail in self._trails]
        movers = {}
        for cell in cells:
            old: defaultdict[str, list[Any]] = defaultdict(list)
            new: defaultdict[str, list[Any]] = defaultdict(list)
            for read, side in zip((old, new), sides, strict=True):
                for each in side[cell]:
                    read[each.case].append(list(each.values.values()))
            movers[cell] = [case for case, was, now in _paired(old, new) if was != now]
        return movers


def _paired[K, T](old: dict[K, T], new: dict[K, T]) -> Iterator[tuple[K, T | None, T | None]]:
    return ((key, old.get(key), new.get(key)) for key in new | old)


def _tools(lock: Lock) -> dict[str, Any]:
    return {
        "parser": lock.parser,
        "renderer": lock.renderer,
        "font": lock.font and lock.font[:SHORT],
        "served": lock.served or None,
        "attested": lock.attested,
    }


def _drawings(locked: Locked) -> dict[tuple[str, str, str, int], dict[str, Any]]:
    """Keyed by the cues' names, so that a cue with a new opacity is the same drawing, changed."""
    found: dict[tuple[str, str, str, int], dict[str, Any]] = {}
    for drawing in locked_drawings(locked):
        key = (drawing.cohort, drawing.case, cue_names(drawing), 0)
        while key in found:
            key = (*key[:3], key[3] + 1)
        found[key] = {
            "source": drawing.source[:SHORT],
            **{str(cue.get("name")): cue for cue in drawing.cues},
            "pixels": drawing.pixels[:SHORT],
        }
    return found
