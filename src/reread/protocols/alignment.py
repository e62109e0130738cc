"""CARA scores as columns of a row, for any protocol in which agents give reasons."""

from collections.abc import Sequence

from reread.cara.settings import DRAWS, UNDEFINED_CR, UNDEFINED_HYB, Cara
from reread.protocols.arm import columns
from reread.protocols.ask import Ask, Row
from reread.tables.spec import Mean, TableSpec, quoted
lazy from reread.cara.score import score_group
lazy from reread.cara.scorer import Scorer


def alignment_columns(ask: Ask, cara: Cara, label: str, texts: Sequence[str]) -> Row:
    """Whether these replies, which share an answer, reason alike. `label` starts each name."""
    scored = score_group(texts, Scorer(cara, ask.scores, f"{label}/cara"))
    return columns(label, scored.columns())


def alignment_table(name: str, labels: Sequence[str], cara: Cara) -> TableSpec:
    """A column for each label: the scores, and under them what could explain them away."""
    rates = ["cr_best_match", *(["cr_published", "cr_all_pairs"] if cara.all_pairs else [])]
    rate = cara.rate()
    measures = {
        "hyb": ("CARA-HYB", "@hyb"),
        "sim": ("CARA-SIM", "@sim"),
        **{each: (each, f"@{each}") for each in rates},
        "undefined": ("share of questions left undefined", "(@hyb IS NULL)::INTEGER"),
        "hyb_all": (f"CARA-HYB, undefined as {UNDEFINED_HYB}", f"coalesce(@hyb, {UNDEFINED_HYB})"),
        "cr_all": (f"{rate}, undefined as {UNDEFINED_CR}", f"coalesce(@{rate}, {UNDEFINED_CR})"),
        "steps": ("steps per agent", "@steps"),
        "copied": ("share of steps shared word for word with a peer", "@copied"),
    }
    return means_table(name, "Do agents that agree reason alike?", labels, measures, cara)


def means_table(
    name: str, title: str, labels: Sequence[str], measures: dict[str, tuple[str, str]], cara: Cara
) -> TableSpec:
    """`measures` gives each row's label and SQL, in which `@` stands for a column's prefix."""
    return TableSpec(
        title=f"{name}: {title}",
        note=f"Embeddings: {cara.embedder}. NLI: {cara.nli}, {cara.precision}, tau {cara.tau}. "
        "Scores from other models are not comparable.",
        source=quoted(name),
        rows={
            row: {"label": text} | {f"of_{at}": sql.replace("@", f"{at}__") for at in labels}
            for row, (text, sql) in measures.items()
        },
        columns={at: Mean(of=f"{{of_{at}}}") for at in labels},
        draws=DRAWS,
        digits=3,
    )
