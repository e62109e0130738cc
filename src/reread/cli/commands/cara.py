"""`reread cara`: scores how alike the reasoning of agreeing agents is."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource
from msgspec.structs import asdict

from reread.cara.settings import Cara, Precision, Split
from reread.cli import options
from reread.cli.output import printable, remark, say, say_json
from reread.errors import BadInput
from reread.paths import exists, is_dir
from reread.schema import convert
lazy from reread.cara.debates import Debate
lazy from reread.cara.display import display
lazy from reread.cara.recording import recording
lazy from reread.cara.score import score_debates
lazy from reread.cara.scorer import Scorer
lazy from reread.cara.summary import summarise
lazy from reread.cara.traces import read_traces
lazy from reread.parallel.choose import check_cluster, open_workers
lazy from reread.store.archive import Archive, is_archive
lazy from reread.store.checksums import DESCRIPTION
lazy from reread.store.store import Store
lazy from reread.study.debates import recorded_debates, recorded_scorers
lazy from reread.study.layout import named_study
lazy from reread.study.lock import Locked, open_lock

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
@options.scheduler
@options.attest_cluster
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    /,
    traces: tuple[str, ...],
    limit: int | None,
    modes: bool,
    show: int,
    gated: bool | None,
    scheduler: str | None,
    cluster_attested: bool,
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
    studies = _studies(root, traces)
    debates = _debates(traces, studies, limit)
    store = _store(root, list(studies.values()), len(studies) < len(traces), gated)
    public = gated is False if store is None else not store.gated
    show_text = show_gated or public
    check_cluster(not public, scheduler, cluster_attested)
    with (
        open_workers(scheduler, heavy=False, needs=[root / DESCRIPTION]) as workers,
        recording(store, remark, workers) as record,
    ):
        scorer = Scorer(_settings(settings, studies.values()), record)
        scored = score_debates(debates, scorer)
        summary = summarise(scored, scorer, modes=modes, shown=show, show_text=show_text)
    if as_json:
        say_json(summary)
    else:
        say(display(summary, shutil.get_terminal_size((110, 24)).columns, printable))
    if not show_text:
        way = "--show-gated" if gated or store else "--public or --show-gated"
        remark(f"Question ids and steps are withheld. {way} prints them.")


def _studies(root: Path, traces: Sequence[str]) -> dict[str, Locked]:
    """Those of `traces` that name a study and not a file."""
    studies = {}
    for given in traces if is_archive(root) else ():
        path = Path(given)
        # A study's name has no suffix, so anything else is left to be reported as a file.
        if path.name == "study.toml" or (not path.suffix and (is_dir(path) or not exists(path))):
            studies[given] = open_lock(Archive(root), named_study(root, given))
    return studies


def _debates(
    traces: Sequence[str], studies: Mapping[str, Locked], limit: int | None
) -> list[Debate]:
    debates = read_traces(*(Path(given) for given in traces if given not in studies), limit=limit)
    for locked in {locked.name: locked for locked in studies.values()}.values():
        debates += recorded_debates(locked, limit)
    return debates


def _store(
    root: Path, studies: Sequence[Locked], has_files: bool, gated: bool | None
) -> Store | None:
    """A study's tier is in its lock. For a file, the user or the archive has to say."""
    if not is_archive(root):
        remark("This is not an archive, so the scores are not kept. `reread init` makes one.")
        return None
    if restricted := [locked.name for locked in studies if locked.gated]:
        if gated is False:
            raise BadInput(f"{restricted[0]} is a gated study; drop --public")
        gated = True
    return Archive(root.absolute()).store_for(gated if has_files else bool(gated))


def _settings(options: Mapping[str, Any], studies: Iterable[Locked]) -> Cara:
    """What was typed, over a study's own settings, over the defaults."""
    source = click.get_current_context().get_parameter_source
    typed = {name: v for name, v in options.items() if source(name) is ParameterSource.COMMANDLINE}
    for locked in studies:
        if own := recorded_scorers(locked):
            if typed.get("embedder", own.embedder) != own.embedder:
                typed.setdefault("similarity_cutoff", None)
            return convert(asdict(own) | typed, Cara)
    return convert(typed | {"gt": True}, Cara)
