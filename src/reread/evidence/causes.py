"""What a run starts from: the study file, the input files and the cases. And a tally of changes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from reread.cohorts.case import Case
from reread.evidence.changes import Change, Difference, Example, Group, Kind, changed
from reread.evidence.trail import image_digests
from reread.evidence.transcript import request_text
from reread.store.canonical import SHORT
from reread.store.records import Request
from reread.study.lock import CohortLock

EXAMPLES = 2
"""For each group. One changed word changes every request, and all in the same way."""

_PHRASES = ("wording", "before", "after", "instruction")


class Tally:
    """Counts every change, and spells out the first few unless they are gated."""

    def __init__(self, difference: Difference, hidden: bool) -> None:
        self.difference, self.hidden = difference, hidden
        self._groups: dict[tuple[Kind, str, str], Group] = {}

    def add(
        self,
        what: tuple[Kind, str, str],
        case: str,
        place: str = "",
        changes: Callable[[], list[Change]] = list,
    ) -> None:
        """`what` is the kind, the arm or cohort, and how: changed, added or removed."""
        if what not in self._groups:
            self._groups[what] = Group(*what)
            self.difference.groups.append(self._groups[what])
        group = self._groups[what]
        group.count += 1
        if not self.hidden and len(group.examples) < EXAMPLES:
            group.examples.append(Example(case, place, changes()))

    def study_files(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        changes = changed(old, new)
        self.difference.wording = [change for change in changes if _is_wording(change)]
        self.difference.settings = [change for change in changes if not _is_wording(change)]
        # Members speak in the order written, which a comparison by key cannot see.
        self.difference.settings += _reordered(old.get("arms"), new.get("arms"), "arms")
        if not (self.difference.wording or self.difference.settings):
            self.difference.notes.append("The study file differs only in comments or layout.")

    def inputs(self, old: Mapping[str, CohortLock], new: Mapping[str, CohortLock]) -> None:
        for name in (name for name in new if name in old):
            before, after = old[name].inputs, new[name].inputs
            files = changed(*({p: d[:SHORT] for p, d in side.items()} for side in (before, after)))
            if self.hidden:
                # The path of a gated report holds its ids.
                files = [Change(f"{len(files):,} of its files", "locked", "other")][: len(files)]
            self.difference.inputs += [Change(f"{name}: {it.key}", it.old, it.new) for it in files]

    def cases(self, cohort: str, old: Iterable[Case], new: Iterable[Case]) -> None:
        before, after = ({it.id: msgspec.to_builtins(it) for it in side} for side in (old, new))
        self.by_case("cases", cohort, before, after)

    def by_case(
        self, kind: Kind, within: str, old: Mapping[str, Any], new: Mapping[str, Any]
    ) -> None:
        for case in {**old, **new}:
            if case not in old or case not in new:
                self.add((kind, within, "added" if case in new else "removed"), case)
            elif changes := changed(old[case], new[case]):
                self.add((kind, within, "changed"), case, changes=changes.copy)


def request_changes(old: tuple[Request, int], new: tuple[Request, int]) -> list[Change]:
    return changed(_identity(*old), _identity(*new))


def _identity(request: Request, draw: int) -> dict[str, Any]:
    return {
        "model": request.model,
        "deployment": request.deployment,
        "settings": request.settings or None,
        "draw": draw,
        "roles": [message.role for message in request.messages],
        "image": [image[:SHORT] for image in image_digests([request])],
        "prompt": request_text(request),
    }


def _is_wording(change: Change) -> bool:
    parts = change.key.split(".")
    is_statement = parts[0] == "arms" and parts[2:-1] == ["levels"]
    return is_statement or (parts[0] != "tables" and any(part in _PHRASES for part in parts))


def _reordered(old: Any, new: Any, key: str) -> list[Change]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    before, after = [it for it in old if it in new], [it for it in new if it in old]
    matters = key.endswith((".members", ".levels")) and before != after
    inner = (it for name in before for it in _reordered(old[name], new[name], f"{key}.{name}"))
    return [*([Change(f"{key} (order)", before, after)] if matters else []), *inner]
