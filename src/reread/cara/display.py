"""A summary as text for the terminal."""

from collections.abc import Callable, Iterable, Sequence
from io import StringIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reread.cara.comparison import Comparison, Estimate
from reread.cara.settings import MODE_NAMES, UNDEFINED_CR, UNDEFINED_HYB
from reread.cara.summary import Question, RoundSummary, Summary

MAX_STEP_CHARACTERS = 600

_TRUTH = {"gt_hyb": "CARA-GT", "gt_sim": "GT-SIM", "gt_cr": "GT-CR", "gt_coverage": "GT coverage"}
_REASONS = {
    "agreement_set_too_small": "fewer than two agents agree",
    "all_pairs_undefined": "fewer than two give steps",
    "too_many_steps": "a reply has too many steps",
}


def display(summary: Summary, width: int, printable: Callable[[str], str]) -> str:
    """`printable` makes a model's text safe to print, before the columns are measured."""
    systems: dict[str, list[RoundSummary]] = {}
    for each in summary.rounds:
        systems.setdefault(each.system, []).append(each)
    sections = [_rounds(rounds) for rounds in systems.values()]
    sections += map(_comparison, [*summary.changes, *summary.comparisons])
    sections += map(_question, summary.least_aligned)
    output = StringIO()
    console = Console(file=output, width=width, color_system=None)
    for title, (header, *rows) in sections:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for name in header:
            table.add_column(Text(printable(name)), overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(printable(title)), table, "", sep="\n")
    lines = [line.rstrip() for line in output.getvalue().split("\n")]
    return "\n".join(lines) + _footer(summary)


def _rounds(rounds: Sequence[RoundSummary]) -> tuple[str, list[list[str]]]:
    columns = [_measures(each) for each in rounds]
    # A measure that only some rounds have stays where it belongs among the others.
    names = dict.fromkeys(name for column in sorted(columns, key=len)[::-1] for name in column)
    rows = [[name, *(column.get(name) for column in columns)] for name in names]
    header = ["", *(f"round {each.round}" for each in rounds)]
    body = [[cell or "-" for cell in row] for row in rows if any(row[1:])]
    return rounds[0].system, [header, *body]


def _measures(each: RoundSummary) -> dict[str, str | None]:
    def score(name: str) -> str | None:
        value = getattr(each, name)
        return None if value is None else _estimate(Estimate(value, *each.intervals[name]))

    rate = next(name for name in each.survivorship if name != "hyb")
    truth = each.gt or {}
    return {
        "questions scored": f"{each.n} of {each.questions}",
        "CARA-HYB": score("hyb"),
        "CARA-SIM": score("sim"),
        **{name: score(name) for name in ("cr_best_match", "cr_published", "cr_all_pairs")},
        **{f"undefined: {why}": _count(each.undefined.get(key)) for key, why in _REASONS.items()},
        f"CARA-HYB, undefined as {UNDEFINED_HYB}": _number(each.survivorship["hyb"]),
        f"{rate}, undefined as {UNDEFINED_CR}": _number(each.survivorship[rate]),
        "steps per agent": _number(each.steps_per_agent, ".1f"),
        "steps shared with a peer": _number(each.copied, ".1%"),
        "agreeing agents with no step": str(each.silent_agents),
        "majority correct": _number(each.accuracy, ".1%"),
        "tied votes": str(each.ties),
        "replies with no answer": f"{each.unanswered} of {each.replies}",
        "replies in grounded format": _number(each.grounded_format, ".1%"),
        "questions scored against points": _number(truth.get("n"), ".0f"),
        **{label: _number(truth.get(name)) for name, label in _TRUTH.items()},
        **{
            f"{mode} {MODE_NAMES.get(mode, 'mode (needs --similarity-cutoff)')}": str(count)
            for mode, count in (each.failure_modes or {}).items()
        },
    }


def _comparison(change: Comparison) -> tuple[str, list[list[str]]]:
    title = f"{change.system}, round {change.round} minus "
    if change.verdict:
        title += f"round {change.against_round}: {change.verdict}"
    else:
        title += f"{change.against_system}, round {change.against_round}"
    estimates: Iterable[tuple[str, Estimate | None]] = (
        (f"CARA-SIM, {change.n} questions", change.sim),
        (f"{change.rate}, {change.n} questions", change.cr),
        (f"d of CARA-HYB (tier: {change.tier})", change.d),
        ("d of CARA-GT", change.d_gt),
        (f"majority correct (McNemar p {_number(change.mcnemar_p, '.3g')})", change.accuracy),
    )
    rows = [[name, _estimate(value, "+.3f")] for name, value in estimates if value]
    return title, [["", "difference [95% interval]"], *rows]


def _question(question: Question) -> tuple[str, list[list[str]]]:
    name = "" if question.id is None else f" question {question.id},"
    title = (
        f"Least aligned: {question.system},{name} round {question.round}, "
        f"CARA-HYB {question.hyb:.3f}"
    )
    if question.silent:
        title += f" (no steps from agent {', '.join(question.silent)})"
    flagged = question.pairs[0].flagged
    rows = [["conflicting step" if flagged else "step", "against" if flagged else "best match", ""]]
    for pair in question.pairs:
        steps = pair.steps or ("(withheld)", "(withheld)")
        sides = [
            f"agent {agent}: {_cut(step)}\n" for agent, step in zip(pair.agents, steps, strict=True)
        ]
        rows.append([*sides, f"sim {pair.sim:.2f}\nP(contra) {pair.contradiction:.2f}"])
    return title, rows


def _footer(summary: Summary) -> str:
    lines = [
        f"{role}: {model.name}@{model.revision[:12]}, {model.precision}"
        for role, model in summary.scorers.items()
    ]
    lines.append(f"{summary.nli_pairs:,} pairs of steps judged, with tau {summary.settings.tau}.")
    if not summary.settings.all_pairs:
        lines.append("The paper's contradiction rate, cr_published, needs --all-pairs.")
    lines.append("CARA measures agreement, not correctness. Other scorers give other scales.")
    return "\n".join(lines)


def _cut(step: str) -> str:
    return step if len(step) <= MAX_STEP_CHARACTERS else step[:MAX_STEP_CHARACTERS] + "..."


def _count(value: int | None) -> str | None:
    return str(value) if value else None


def _number(value: float | None, form: str = ".3f") -> str | None:
    return None if value is None else format(value, form)


def _estimate(value: Estimate, form: str = ".3f") -> str:
    return f"{value.value:{form}} [{value.low:{form}}, {value.high:{form}}]"
