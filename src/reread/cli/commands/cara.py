"""`reread cara`: scores how alike the reasoning of agreeing agents is."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from reread.cara.settings import Cara, Precision, Split
from reread.cli import options
from reread.cli.output import printable, remark, say, say_json
from reread.errors import BadInput
from reread.schema import convert

if TYPE_CHECKING:
    from reread.cara.debates import Debate
    from reread.store.store import Store

_DEFAULT = Cara()


@click.command(context_settings={"show_default": True})
@click.argument("traces", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="The first N of each system.")
@click.option("--embedder", default=_DEFAULT.embedder, metavar="MODEL", help="A name or a folder.")
@click.option("--nli", default=_DEFAULT.nli, metavar="MODEL", help="Either may end in @REVISION.")
@click.option(
    "--precision",
    type=click.Choice(get_args(Precision)),
    default=_DEFAULT.precision,
    help="Of the NLI model. 16 bits are faster only on hardware that has them.",
)
@click.option("--tau", default=_DEFAULT.tau, help="Flag a contradiction likelier than this.")
@click.option(
    "--all-pairs",
    is_flag=True,
    help="Judge every pair of steps, for cr_published, cr_all_pairs and GT-CR.",
)
@click.option(
    "--failure-modes",
    "modes",
    is_flag=True,
    help=f"Classify each round's {_DEFAULT.lowest} least aligned correct answers.",
)
@click.option(
    "--similarity-cutoff", type=float, help="For FM1, FM5 and FM6. 0.8 with the paper's embedder."
)
@click.option(
    "--split",
    type=click.Choice(get_args(Split)),
    default=_DEFAULT.split,
    help="How replies are cut up. `paragraphs` is a control.",
)
@click.option("--strip-labels", is_flag=True, help="A control: drop CLAIM, GROUND and STANCE.")
@click.option(
    "--show", type=click.IntRange(0), default=3, metavar="N", help="Least aligned questions shown."
)
@options.access
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    traces: tuple[str, ...],
    limit: int | None,
    modes: bool,
    show: int,
    gated: bool | None,
    show_gated: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Score whether agents that agree also reason alike.

    Each of TRACES is a study in this archive, or a file of JSON lines with one debate to a line:
    either in the layout of Du et al.'s debate code (`agent_responses`), or as

    \b
      {"id": "q1", "correct": "B", "rounds": [[{"agent": "a", "text": "...", "answer": "B"}, ...]]}

    In an archive every score is recorded, and scoring again needs no model. Elsewhere nothing is
    written. New scores need the cara extra: pip install 'reread[cara]'.
    """
    from reread.cara.display import display
    from reread.cara.recording import recording
    from reread.cara.score import score_debates
    from reread.cara.scorer import Scorer
    from reread.cara.summary import summarise

    cara = convert({**settings, "gt": True}, Cara)
    debates, store, public = _gather(root, traces, limit, gated)
    if store is None:
        remark("This is not an archive, so the scores are not kept. `reread init` makes one.")
    with recording(store, remark) as record:
        scorer = Scorer(cara, record)
        scored = score_debates(debates, scorer)
        summary = summarise(scored, scorer, modes=modes, shown=show, show_text=public or show_gated)
    if as_json:
        say_json(summary)
    else:
        say(display(summary, shutil.get_terminal_size((110, 24)).columns, printable))
    if not (public or show_gated):
        unless = "--show-gated" if gated or store else "--public or --show-gated"
        remark(f"Question ids and steps are withheld. {unless} prints them.")


def _gather(
    root: Path, traces: tuple[str, ...], limit: int | None, gated: bool | None
) -> "tuple[list[Debate], Store | None, bool]":
    """The debates, the store for their scores, and whether they are known to be public."""
    from reread.cara.traces import read_traces
    from reread.store.archive import Archive

    debates = [debate for name in traces for debate in read_traces(Path(name), limit)]
    if not (root / "manifests").is_dir():
        return debates, None, gated is False
    archive = Archive(root)
    store = archive.store_for(gated)
    return debates, store, store is archive.public
