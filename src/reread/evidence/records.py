"""An archive as flat tables, which SQL and Polars both read."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from reread.errors import BadInput
from reread.evidence.studies import locked_studies
from reread.evidence.trail import correct_answer, image_digests
from reread.evidence.transcript import compact, request_text
from reread.schema import not_one_of
from reread.store.archive import Archive
from reread.store.canonical import reply_digest
from reread.store.records import Call, Usage
from reread.study.lock import Locked
from reread.study.manifests import locked_cases, locked_steps, read_lines
from reread.study.tabulate import published_tables

Record = dict[str, Any]

COLUMNS: dict[str, dict[str, type]] = {
    "calls": {
        **dict.fromkeys(("key", "reply", "model", "deployment"), str),
        "draw": int,
        "temperature": float,
        **dict.fromkeys(("settings", "prompt", "image", "text", "ending", "served_model"), str),
        **dict.fromkeys(("input_tokens", "output_tokens", "reasoning_tokens"), int),
    },
    "steps": {
        **dict.fromkeys(("study", "cohort", "case", "arm", "step", "key", "reply", "outcome"), str),
        "choice": int,
        "answer": str,
    },
    "cases": dict.fromkeys(("study", "cohort", "case", "patient", "question", "correct"), str),
    "cells": {
        **dict.fromkeys(("study", "id", "stat", "text"), str),
        **dict.fromkeys(("value", "numerator", "low", "high"), float),
        **dict.fromkeys(("denominator", "abstained"), int),
        "marks": str,
    },
}
"""Of the tables that every archive has. An arm's rows have columns of their own."""


class Records:
    """Gated studies and calls are simply not there, unless they are asked for."""

    def __init__(self, archive: Archive, studies: Sequence[str], show_gated: bool) -> None:
        found = list(locked_studies(archive, studies))
        self._studies = [locked for locked in found if show_gated or not locked.gated]
        self._named = bool(studies)
        self._stores = archive.stores if show_gated else [archive.public]
        self.withholds = len(self._stores) < len(archive.stores) and not studies
        if studies and len(self._studies) < len(found):
            name = next(locked.name for locked in found if locked.gated)
            raise BadInput(f"{name} is gated; --show-gated lets it be read")
        self._sources: dict[str, Callable[[], Iterator[Record]]] = {
            "calls": self._calls,
            "steps": self._steps,
            "cases": self._cases,
            "cells": self._cells,
        }
        for locked in self._studies:
            for arm in locked.lock.arms:
                self._sources[f"{locked.name}/{arm}"] = partial(_rows, locked, arm)

    @property
    def names(self) -> list[str]:
        return list(self._sources)

    def read(self, name: str) -> Iterator[Record]:
        return map(_encodable, self._sources[self.full_name(name)]())

    def full_name(self, name: str) -> str:
        """Letter case does not count, as in SQL, and an arm needs no study if only one has it."""
        exact = [known for known in self._sources if known.lower() == name.lower()]
        found = exact or [known for known in self._sources if known.endswith(f"/{name.lower()}")]
        if not found:
            raise BadInput(f"the table {not_one_of(name, self._sources)}")
        if len(found) > 1:
            choices = " or ".join(f'"{each}"' for each in found)
            raise BadInput(f"{name} is an arm of several studies; write {choices}")
        return found[0]

    def _calls(self) -> Iterator[Record]:
        if not self._named:
            return (_call(call) for store in self._stores for call in store.calls())
        keys = {step.key: it.store for it in self._studies for step in locked_steps(it)}
        return (_call(call) for key, store in keys.items() for call in store.calls_under(key))

    def _steps(self) -> Iterator[Record]:
        for locked in self._studies:
            for step in locked_steps(locked):
                fields = {"study": locked.name, **msgspec.structs.asdict(step)}
                yield {name: fields[name] for name in COLUMNS["steps"]}

    def _cases(self) -> Iterator[Record]:
        for locked in self._studies:
            for cohort in locked.lock.cohorts:
                for case in locked_cases(locked, cohort):
                    own = (case.id, case.patient, case.question, correct_answer(case))
                    yield dict(zip(COLUMNS["cases"], (locked.name, cohort, *own), strict=True))

    def _cells(self) -> Iterator[Record]:
        for locked in self._studies:
            for cell in (cell for table in published_tables(locked) for cell in table.cells):
                own = {"study": locked.name, "marks": " ".join(it.screen for it in cell.marks)}
                yield {it: own[it] if it in own else getattr(cell, it) for it in COLUMNS["cells"]}


def _rows(locked: Locked, arm: str) -> Iterator[Record]:
    for row in read_lines(locked.file(locked.layout.rows(arm)), Record):
        yield {"case": row.get("case"), **row}


def _call(call: Call) -> Record:
    request, reply = call.request, call.reply
    temperature = request.settings.get("temperature")
    return {
        "key": call.key,
        "reply": reply_digest(reply),
        "model": request.model,
        "deployment": request.deployment,
        "draw": call.draw,
        "temperature": float(temperature) if isinstance(temperature, int | float) else None,
        "settings": compact(request.settings),
        "prompt": request_text(request),
        "image": " ".join(image_digests([request])) or None,
        "text": reply.text,
        "ending": reply.ending,
        "served_model": reply.served_model,
        **{f"{it}_tokens": getattr(reply.usage, it, None) for it in Usage.__struct_fields__},
    }


def _encodable(record: Record) -> Record:
    """A reply may hold half a surrogate pair, which neither DuckDB nor Polars can."""
    return {
        name: value.encode(errors="backslashreplace").decode()
        if isinstance(value, str) and not value.isascii()
        else value
        for name, value in record.items()
    }
