from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import remark, say, say_json
lazy from reread.phrases import some_of
lazy from reread.release import build, choose
lazy from reread.release.build import Built
lazy from reread.release.detect import is_release
lazy from reread.release.ledger import Choices

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NAMES_SHOWN = 12
PHYSIONET = (
    "PhysioNet asks that data derived from its datasets be shared through PhysioNet, under the "
    "source's agreement, and makes no exception for de-identified rows."
)


@click.command("release", short_help="Build a public or a credentialed release of gated results.")
@click.argument("study", required=False)
@click.option("--audience", type=click.Choice(["public", "credentialed"]), required=True)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A fresh folder.")
@click.option("--patient", metavar="COLUMN", help="Release the grouping by patient, as pseudonyms.")
@click.option(
    "--column",
    "columns",
    metavar="NAME",
    multiple=True,
    help="Also release this column, if it is enumerated and leaves no small group.",
)
@click.option("--without", metavar="NAME", multiple=True, help="Withhold this flag.")
@click.option("--tables-only", is_flag=True, help="Leave out the rows.")
@click.option("--rebuild", metavar="LABEL", help="Build an earlier public release again.")
@click.option("--rows", type=FILE, help="In place of STUDY: per-case rows from another pipeline.")
@click.option("--id", "id_column", metavar="COLUMN", help="The column of --rows that names a case.")
@click.option("--tables", type=FILE, help='A TOML file of [tables.NAME], with from = "rows".')
@options.as_json
@click.pass_obj
def command(
    root: Path,
    study: str | None,
    audience: str,
    out: Path,
    patient: str | None,
    columns: tuple[str, ...],
    without: tuple[str, ...],
    tables_only: bool,
    rebuild: str | None,
    rows: Path | None,
    id_column: str | None,
    tables: Path | None,
    as_json: bool,
) -> None:
    """Build a release of STUDY in a fresh folder, from an allow-list.

    \b
    public        outcome flags under keyed pseudonyms, and the tables
    credentialed  the replayable study, the link table and the secrets, laid out for PhysioNet

    Each public release gets a new secret, kept under gated/. With -C naming a credentialed release,
    this rebuilds its public release. Exit status 1 means that something would have leaked, and
    that nothing was written.
    """
    asked = Choices(bool(patient), columns, without, tables_only)
    in_release = is_release(root)
    if (rebuild or in_release) and audience != "public":
        raise click.UsageError("only a public release is rebuilt; give --audience public")
    if bool(rows) != bool(id_column) or (tables and not rows):
        raise click.UsageError("--rows and --id go together, and --tables needs them")
    if bool(study) == bool(rows) and not (in_release and not rows):
        raise click.UsageError("give a STUDY, or --rows FILE --id COLUMN")

    if in_release:
        material, gated = choose.from_release(root, study)
    elif rows and id_column:
        material, gated = choose.from_rows(root, rows, id_column, patient, tables)
    else:
        material, gated = choose.from_study(root, str(study), patient)
    choices = build.choices_for(material, asked)
    if rebuild or in_release:
        built = build.rebuild_public(material, rebuild, choices, gated, out)
    elif audience == "public":
        built = build.build_public(material, choices, gated, out)
    else:
        built = build.build_credentialed(material, choices, gated, out)
    if as_json:
        say_json(built)
    else:
        _report(built)
    if audience == "public":
        remark(PHYSIONET)


def _report(built: Built) -> None:
    if built.audience == "public":
        same = ", byte for byte as it was first built" if built.rebuilt_identically else ""
        say(f"Public release {built.labels[0]} is in {built.out}{same}. The scan found nothing.")
    else:
        say(f"Credentialed release in {built.out}. It rebuilds: {', '.join(built.labels)}.")
    # In full: the owner has to read it, since an attribute can pass for a flag.
    for source, names in built.columns.items():
        say(f"  Released from {source}: {', '.join(names)}")
    for what, names in (("Columns", built.columns_withheld), ("Cells", built.cells_withheld)):
        if names:
            say(f"  {what} withheld: {some_of(names, NAMES_SHOWN)}")
    if built.new_secret:
        say(f"A new secret is in {built.new_secret}; credentialed releases hold it from now on.")
