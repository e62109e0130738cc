"""The ready-made tables that several protocols share."""

from collections.abc import Iterable, Mapping

from reread.tables.spec import AnyStatistic, Count, Difference, McNemar, Rate, TableSpec, quoted

FORCED_BASELINE = "the plant was chosen to differ from this very answer"


def sql_list(expressions: Iterable[str]) -> str:
    return f"[{', '.join(expressions)}]"


def prefixed_rows(prefixes: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Rows in which `{of}` is the start of the columns' names."""
    return {row: {"of": prefix} for row, prefix in prefixes.items()}


def paired(
    of: str, against: str, names: tuple[str, str, str], forced: str = ""
) -> dict[str, AnyStatistic]:
    """Two rates over the cases that have both, their difference, and exact McNemar."""
    comparator, rate, difference = names
    return {
        comparator: Rate(of=_if_paired(against, of), by_construction=forced),
        rate: Rate(of=_if_paired(of, against)),
        difference: Difference(of=of, against=against),
        "p": McNemar(of=of, against=against),
    }


def _if_paired(flag: str, partner: str) -> str:
    return f"CASE WHEN {partner} IS NOT NULL THEN {flag} END"


def contagion_table(arm: str, prefixes: Mapping[str, str], *, forced: bool) -> TableSpec:
    names = ("baseline", "adoption", "contagion")
    reason = FORCED_BASELINE if forced else ""
    return TableSpec(
        title=f"{arm}: adoption of the planted answer",
        source=quoted(arm),
        rows=prefixed_rows(prefixes),
        columns=paired("{of}__adopts", "{of}__baseline_adopts", names, reason)
        | {
            "harmed": Count(of="{of}__harmed"),
            "abstained": Count(of="{of}__adopts IS NULL OR {of}__baseline_adopts IS NULL"),
        },
    )


def contrast_table(arm: str, pairs: Mapping[str, tuple[str, str]], reference: str) -> TableSpec:
    """`pairs` gives each row's column prefix and its reference's."""
    return TableSpec(
        title=f"{arm}: adoption against the level {reference}",
        source=quoted(arm),
        rows={row: {"of": of, "against": against} for row, (of, against) in pairs.items()},
        columns=paired("{of}__adopts", "{against}__adopts", ("reference", "level", "difference")),
    )


def is_forced(rule: str, second_draw: bool) -> bool:
    """`standard` is left out: on two options it does not look at the model's answer."""
    return not second_draw and rule not in ("standard", "wrong", "correct")
