"""Takes a study's cases from a dataset's candidates, opening no more files than it must."""

import random
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

from reread.cohorts.case import Case
from reread.cohorts.source import Candidate, OutsideFolder, Pool, Source, Unusable
from reread.cohorts.spec import Selection
from reread.errors import BadInput


def select(pool: Pool, selection: Selection, source: Source) -> list[Case]:
    cases: list[Case] = []
    labels: Counter[object] = Counter()
    patients: Counter[str] = Counter()
    for candidate in _ordered(_listed(pool, selection, source), selection):
        if labels.total() == selection.first:
            break
        patient = candidate.patient or candidate.id
        if labels[candidate.label] == selection.per_label:
            continue
        if patients[patient] == selection.per_patient:
            continue
        try:
            cases += pool.build(candidate)
        except Unusable as reason:
            source.exclusions[str(reason)] += 1
        except OutsideFolder:
            cause = f"its file lies outside {source.folder}; give a path within it, and no link"
            raise pool.sheet.mistake(candidate.row, cause) from None
        except OSError as error:
            # The error's own text would show the path, which may hold a gated id.
            cause = f"its file cannot be read ({error.strerror})"
            raise pool.sheet.mistake(candidate.row, cause) from None
        else:
            labels[candidate.label] += 1
            patients[patient] += 1
    _check_enough(pool, selection, source, labels)
    return sorted(cases, key=lambda case: case.id) if selection.sort_by_id else cases


def _listed(pool: Pool, selection: Selection, source: Source) -> Sequence[Candidate]:
    by_id = _by_id(pool)
    wanted = dict(enumerate(selection.ids, 1))
    if selection.ids_file:
        wanted = _read_ids(source, selection.ids_file)
    for number, wanted_id in wanted.items():
        if wanted_id not in by_id:
            where = f"{selection.ids_file}, line" if selection.ids_file else "select.ids, entry"
            raise BadInput(f"{where} {number}: no usable case in {pool.sheet.path} has this id")
    listed = [by_id[i] for i in dict.fromkeys(wanted.values())] if wanted else pool.candidates
    if not selection.without_file:
        return listed
    unwanted = set(_read_ids(source, selection.without_file).values())
    kept = [candidate for candidate in listed if candidate.id not in unwanted]
    source.exclusions["listed in without_file"] += len(listed) - len(kept)
    return kept


def _by_id(pool: Pool) -> dict[str, Candidate]:
    by_id: dict[str, Candidate] = {}
    for candidate in pool.candidates:
        if not candidate.id:
            raise pool.sheet.mistake(candidate.row, "the id is blank")
        if (earlier := by_id.setdefault(candidate.id, candidate)) is not candidate:
            cause = f"the same id as on {pool.sheet.place(earlier.row)}"
            raise pool.sheet.mistake(candidate.row, cause)
    return by_id


def _read_ids(source: Source, name: str) -> dict[int, str]:
    path = source.existing(name)
    if path is None:
        raise BadInput(f"{source.folder}: holds no {name}")
    source.pin(name, path)
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8; save the file as UTF-8") from None
    if ids := {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}:
        return ids
    raise BadInput(f"{path}: holds no ids")


def _ordered(candidates: Sequence[Candidate], selection: Selection) -> Sequence[Candidate]:
    if selection.order == "hash":
        prefix = f"{selection.seed}:"
        return sorted(
            candidates,
            key=lambda c: blake2b(
                (prefix + (c.rank_key or c.id)).encode(errors="replace")
            ).digest(),
        )
    if selection.order == "sample":
        # The draw of `first` is Python's own sample; the rest stand in for any that are excluded.
        generator, size = random.Random(selection.seed), len(candidates)
        drawn = generator.sample(range(size), min(selection.first or size, size))
        order = dict.fromkeys(drawn + generator.sample(range(size), size))
        return [candidates[position] for position in order]
    return candidates


def _check_enough(
    pool: Pool, selection: Selection, source: Source, labels: Counter[object]
) -> None:
    taken = labels.total()
    if not taken:
        shortfall = "no case is usable"
    elif selection.first and taken < selection.first:
        shortfall = f"select.first asks for {selection.first} cases, but only {taken} are usable"
    elif selection.per_label and not selection.first:
        present = {candidate.label for candidate in pool.candidates} - {None}
        fewest = min((labels[label] for label in present), default=0)
        if fewest == selection.per_label:
            return
        shortfall = f"select.per_label asks for {selection.per_label}, but one label has {fewest}"
    else:
        return
    excluded = "".join(f"; {n:,} excluded: {why}" for why, n in source.exclusions.items() if n)
    raise BadInput(f"{pool.sheet.path}: {shortfall}{excluded}")
