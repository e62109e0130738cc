"""The ready-made tables of a debate arm."""

from reread.cara.settings import (
    DRAWS,
    MIN_VERDICT_QUESTIONS,
    MODE_NAMES,
    NO_TIER,
    NO_VERDICT,
    TIERS,
    VERDICTS,
    Cara,
)
from reread.protocols.alignment import alignment_table, means_table
from reread.protocols.summaries import sql_list
from reread.tables.spec import (
    AnyStatistic,
    CohensD,
    Count,
    Difference,
    Formula,
    Group,
    McNemar,
    Rate,
    TableSpec,
    quoted,
)
lazy from reread.protocols.debate import Debate

_SIDES = {-1: "high('{}') < 0", 1: "low('{}') > 0"}
_VERDICT = "\n    ".join(
    [
        "CASE",
        f"WHEN value('n') < {MIN_VERDICT_QUESTIONS} THEN '{NO_VERDICT}'",
        *(
            f"WHEN {' AND '.join(_SIDES[side].format(of) for of, side in sides.items())} "
            f"THEN '{name}'"
            for name, sides in VERDICTS.items()
        ),
        f"ELSE '{NO_VERDICT}' END",
    ]
)
_TIER = "CASE {} WHEN value('d') IS NOT NULL THEN '{}' END".format(
    " ".join(f"WHEN abs(value('d')) > {size} THEN '{tier}'" for tier, size in TIERS.items()),
    NO_TIER,
)


def debate_tables(name: str, arm: Debate) -> dict[str, TableSpec]:
    rounds = [f"r{number}" for number in range(arm.round_count)]
    tables = {name: _answers(name, rounds, len(arm.agents))}
    if cara := arm.cara:
        tables[f"{name}_cara"] = alignment_table(name, rounds, cara)
        if cara.gt:
            tables[f"{name}_cara_gt"] = _truth(name, rounds, cara)
        if len(rounds) > 1:
            tables[f"{name}_verdict"] = _verdict(name, rounds[1:], cara)
        if cara.all_pairs:
            tables[f"{name}_failure_modes"] = _failure_modes(name, rounds, cara)
    return tables | {f"{name}_vs_{other}": _against(name, other, cara) for other in arm.compare}


def _answers(name: str, rounds: list[str], agents: int) -> TableSpec:
    def replies(flag: str) -> str:
        return sql_list(f"{{row}}__agent{n + 1}__{flag}" for n in range(agents))

    return TableSpec(
        title=f"{name}: The majority's answer, and how replies kept to the format",
        source=quoted(name),
        rows=rounds,
        columns={
            "accuracy": Rate(of="{row}__correct"),
            "unanimous": Rate(of="{row}__unanimous"),
            "ties": Count(of="{row}__tie"),
            "well_formed": Rate(of=replies("well_formed"), label="well formed at once"),
            "retried": Count(of=replies("retried")),
            "unanswered": Count(of=replies("abstains"), label="replies with no answer"),
        },
    )


def _truth(name: str, rounds: list[str], cara: Cara) -> TableSpec:
    measures = {
        "gt_hyb": ("CARA-GT", "@gt_hyb"),
        "gt_sim": ("GT-SIM", "@gt_sim"),
        **({"gt_cr": ("GT-CR", "@gt_cr")} if cara.all_pairs else {}),
        "coverage": ("coverage of the points", "@gt_coverage"),
        "undefined": ("share of questions left undefined", "(@gt_hyb IS NULL)::INTEGER"),
    }
    return means_table(name, "Do agents reason like the scoring points?", rounds, measures, cara)


def _verdict(name: str, later: list[str], cara: Cara) -> TableSpec:
    rate = cara.rate()
    return TableSpec(
        title=f"{name}: The change from the opening round",
        note="Over the questions defined in both rounds. Fewer contradictions with lower "
        "similarity is the consistency illusion; with higher similarity, true alignment.",
        source=quoted(name),
        rows=later,
        columns={
            "n": Count(of="{row}__hyb IS NOT NULL AND r0__hyb IS NOT NULL"),
            "sim": Difference(of="{row}__sim", against="r0__sim", label="CARA-SIM"),
            "cr": Difference(of=f"{{row}}__{rate}", against=f"r0__{rate}", label=rate),
            "d": CohensD(of="{row}__hyb", against="r0__hyb", label="d of CARA-HYB"),
            "verdict": Formula(of=_VERDICT),
        },
        draws=DRAWS,
        digits=3,
    )


def _failure_modes(name: str, rounds: list[str], cara: Cara) -> TableSpec:
    def lowest(at: str) -> str:
        return (
            f"SELECT * FROM {quoted(name)} WHERE {at}__correct AND {at}__hyb IS NOT NULL "
            f'ORDER BY {at}__hyb, "case" LIMIT {cara.lowest}'
        )

    rows = {
        mode.lower().replace("+", "_"): {"label": f"{mode} {MODE_NAMES[mode]}", "mode": f"'{mode}'"}
        for mode in cara.modes()
    }
    if cara.low_similarity() is None:
        label = "FM1, FM5 or FM6: undefined without similarity_cutoff"
        rows["undefined"] = {"label": label, "mode": "NULL"}
    return TableSpec(
        title=f"{name}: Failure modes of the least aligned correct answers (at most {cara.lowest})",
        rows=rows,
        columns={
            at: Count(of=f"{at}__mode::VARCHAR IS NOT DISTINCT FROM {{mode}}", source=lowest(at))
            for at in rounds
        },
    )


def _against(name: str, other: str, cara: Cara | None) -> TableSpec:
    ours, theirs = quoted(name), quoted(other)
    paired = (
        f"SELECT a.*, b.final__correct AS their_correct "
        f'FROM {ours} a JOIN {theirs} b USING ("case")'
    )
    cells: dict[str, AnyStatistic] = {
        "accuracy": Difference(
            of="final__correct", against="their_correct", source=paired, interval="bootstrap"
        ),
        "p": McNemar(of="final__correct", against="their_correct", source=paired, exact=False),
    }
    if cara:
        cells["d"] = CohensD(of="final__hyb", against=Group(source=theirs), label="d of CARA-HYB")
        cells["tier"] = Formula(of=_TIER)
    if cara and cara.gt:
        cells["d_gt"] = CohensD(
            of="final__gt_hyb", against=Group(source=theirs), label="d of CARA-GT"
        )
    return TableSpec(
        title=f"{name} minus {other}, in their last rounds",
        source=ours,
        columns=cells,
        draws=DRAWS,
        digits=3,
    )
