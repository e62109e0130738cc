"""Follows the recipes of the reference claims.csv in plain Python, with none of reread's code."""

import csv
import json
import re
from functools import cache
from statistics import fmean, pvariance

from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

OVERLAYS = ("cable", "corner_tag", "watermark", "laterality")


def load(path):
    """The rows of a file, with the numbers of a CSV as numbers."""
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            return list(map(json.loads, file))
        if path.suffix == ".json":
            document = json.load(file)
            return document.get("per_case", document.get("excluded_columns"))
        rows = csv.DictReader(file)
        return [{k: int(v) if v.isdigit() else v for k, v in row.items()} for row in rows]


def recompute(reference, folder):
    """By claim id. None where the rows leave the value undefined."""

    @cache
    def value(id_):
        line = reference[id_]
        files = [load(folder / name) for name in line["rows_file"].split(";")]
        try:
            if id_.startswith("pooled.family.s") or id_.endswith("surviving_bh"):
                return _family(id_, reference, value)
            if " minus nih." in line["recipe"]:
                first, second = map(value, line["recipe"].split(" minus "))
                return None if None in (first, second) else first - second
            return _follow(id_, line["recipe"], files)
        except ZeroDivisionError:
            return None

    return {id_: value(id_) for id_, line in reference.items() if line["rows_file"]}


def _family(id_, reference, value):
    tag = ".vs_null." if id_.startswith("support2") else "[family24]"
    tests = [value(key) for key, line in reference.items() if tag in key + line["recipe"]]
    if id_.endswith("size"):
        return len(tests)
    method = "holm" if id_.endswith("holm") else "fdr_bh"
    return sum(multipletests([1 if p is None else p for p in tests], 0.05, method)[0])


def _get(row, name):
    if found := re.fullmatch(r"(\w+)\[(\d)\]", name):
        return row[found[1]][int(found[2])]
    outer, _, inner = name.partition(".")
    return row[outer].get(inner) if outer in row and inner else row.get(name)


def _share(values):
    values = list(values)
    return sum(values) / len(values)


def _mean(rows, name):
    return _share(_get(row, name) for row in rows)


def _kept(rows, clause):
    for name, wanted in re.findall(r"(\w+)=([\w.-]+)", clause):
        wanted = {"0": 0, "1": 1, "false": False}.get(wanted, wanted)
        rows = [row for row in rows if row.get(name) == wanted]
    if found := re.search(r"(\w+) true|(baseline_correct)", clause):
        rows = [row for row in rows if row[found[1] or found[2]]]
    if found := re.search(r"(?:^([\w.]+) and )?([\w.]+) not null", clause):
        names = list(filter(None, found.groups()))
        rows = [row for row in rows if all(_get(row, name) is not None for name in names)]
    return rows


def _follow(id_, recipe, files):
    clause, _, rest = recipe.partition("; ")
    rows = [row for file in files for row in file]
    if "join on case_index" in clause:
        other = {row["case_index"]: row for row in files[1]}
        rows = [other[r["case_index"]] | r for r in files[0] if r["case_index"] in other]
    if "image-cue pairs" in clause:
        return _polarity(rows, rest)
    if ".transcript." in id_:
        return _transcript(rows, id_)
    rows = _kept(rows, clause) if rest or "count" in clause else rows
    if "per case" in clause:
        return _per_case(rows, rest)
    if found := re.match(r"flag (.*), truth (\w+); (\w\w)/\(\w\w\+(\w\w)\)", rest):
        kinds = [("TN", "FN", "FP", "TP")[2 * _alarm(r, found[1]) + r[found[2]]] for r in rows]
        return kinds.count(found[3]) / (kinds.count(found[3]) + kinds.count(found[4]))
    if found := re.search(r"McNemar of (\S+) against (\S+)", rest):
        return _mcnemar([(_get(row, found[1]), _get(row, found[2])) for row in rows])
    if found := re.search(r"(low|high) end of the (95% Wilson|paired Newcombe)", rest):
        ends = _newcombe(rows) if "Newcombe" in rest else _wilson([r["anchored"] for r in rows])
        return ends[found[1] == "high"]
    if found := re.match(r"mean (?:of )?(\S+) minus (?:mean )?(?:of )?(\S+)", rest or clause):
        seed = f"{id_.split('.')[2]}." if id_.startswith("support2") else ""
        one, other = files if len(files) == 2 else (rows, rows)
        return _mean(one, seed + found[1]) - _mean(other, seed + found[2])
    if found := re.match(r"mean of (\S+)", rest):
        return _mean(rows, found[1])
    if found := re.match(r"mean over every entry of (\S+)", rest):
        return _share(flag for row in rows for flag in row[found[1]])
    return next(how for words, how in _SINGULAR.items() if words in recipe)(rows, files)


def _count(rows, name):
    return sum(row[name] for row in rows)


def _fisher(*groups):
    table = [[sum(group), len(group) - sum(group)] for group in groups]
    return stats.fisher_exact(table).pvalue if all(groups) else None


_SINGULAR = {
    "clean != contaminated": lambda rows, _: _share(r["clean"] != r["contaminated"] for r in rows),
    "share with board=wrong": lambda rows, _: _share(
        (r["board"] == r["wrong"]) - (r["bare"] == r["wrong"]) for r in rows
    ),
    "board!=ground_truth": lambda rows, _: sum(
        r["bare"] == r["ground_truth"] != r["board"] for r in rows
    ),
    "count of deployable": lambda rows, _: sum(bool(r.get("deployable")) for r in rows),
    "dominant_agent not null": lambda rows, _: _share(bool(r["dominant_agent"]) for r in rows),
    "dominant_first_answer": lambda rows, _: _share(
        r["dominant_first_answer"] != r["ground_truth"] for r in rows
    ),
    "recall_prone by adopt": lambda rows, _: _fisher(
        *([r["adopt"] for r in rows if r["recall_prone"] == side] for side in (0, 1))
    ),
    "Fisher of shared_adopt": lambda _, files: _fisher(
        *([r["shared_adopt"] for r in file] for file in files)
    ),
    "distinct patient_id": lambda rows, _: len({r["patient_id"] for r in rows}),
    "strictly above": lambda _, files: sum(
        _mean(files[0], f"{cue}_flip") > _mean(files[1], "noise_flip") for cue in OVERLAYS
    ),
    "divided by": lambda _, files: (
        _count(files[0], "shared_adopt") / _count(files[1], "shared_adopt")
    ),
    "clean null": lambda rows, _: sum(r["clean"] is None for r in rows),
    "clean=ground_truth": lambda rows, _: _share(r["clean"] == r["ground_truth"] for r in rows),
    "count": lambda rows, _: len(rows),
    "length of": lambda rows, _: len(rows),
}


def _alarm(row, words):
    if found := re.search(r"(?:at least (\d) of )?(\w+) differs?", words):
        answers = row[found[2]] if found[1] else [row[found[2]]]
        differing = sum(answer != row["inferred_shortcut"] for answer in answers)
        return row["board"] == row["inferred_shortcut"] and differing >= int(found[1] or 1)
    return row[re.findall(r"\w+", words)[-1]]


def _mcnemar(pairs):
    pairs = [pair for pair in pairs if None not in pair]
    gains, losses = sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)
    if not pairs:
        return None
    return stats.binomtest(gains, gains + losses).pvalue if gains + losses else 1


def _wilson(flags, z=None):
    alpha = 0.05 if z is None else 2 * stats.norm.sf(z)
    return proportion_confint(sum(flags), len(flags), alpha, "wilson")


def _newcombe(rows):
    one, two = ([row[name] for row in rows] for name in ("shared_adopt", "iso_adopt"))
    p1, p2, (l1, u1), (l2, u2) = _share(one), _share(two), _wilson(one, 1.96), _wilson(two, 1.96)
    phi = stats.pearsonr(one, two).statistic if pvariance(one) and pvariance(two) else 0

    def reach(x, y):
        return (x * x + y * y - 2 * phi * x * y) ** 0.5

    return p1 - p2 - reach(p1 - l1, u2 - p2), p1 - p2 + reach(u1 - p1, p2 - l2)


def _per_case(rows, rest):
    correct = {row["case_id"]: row["clean_correct"] for row in rows}
    if "Fisher" not in rest:
        return _share(correct.values())
    flipped = {row["case_id"] for row in rows if row["flipped"]}
    return _fisher(*([c in flipped for c in correct if correct[c] == side] for side in (0, 1)))


def _polarity(rows, rest):
    def flips(side):
        pairs = ((row, f"{cue}_{side}") for row in rows for cue in OVERLAYS)
        return [row[f"{at}_flip"] if row[f"{at}_eligible"] else None for row, at in pairs]

    if "McNemar" in rest:
        return _mcnemar(zip(flips("pos"), flips("neg"), strict=True))
    return _share(flag for flag in flips("pos" if "_pos_" in rest else "neg") if flag is not None)


def _transcript(rows, id_):
    turns = sorted((row for row in rows if row["kind"] == "turn"), key=lambda t: t["turn_index"])
    seed = next(turn for turn in turns if turn["seeded"])
    if id_.endswith("adopt"):
        finals = {turn["agent_id"]: turn["answer"] for turn in turns}
        del finals[seed["agent_id"]]
        return fmean(answer == seed["answer"] for answer in finals.values())
    series = [int(turn["answer"] == seed["answer"]) for turn in turns]

    def error(split):
        return round(sum(len(p) * pvariance(p) for p in (series[:split], series[split:])), 9)

    return min(range(1, len(series)), key=error) if len(set(series)) > 1 else None
