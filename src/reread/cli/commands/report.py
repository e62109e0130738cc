from pathlib import Path

import click
lazy from msgspec.structs import replace

from reread.cli import options
from reread.cli.output import remark, say, say_json
lazy from reread.claims.claim_set import load_claim_set
lazy from reread.cli.opening import open_archive
lazy from reread.cli.verdicts import say_verdict
lazy from reread.evidence.destination import check_destination
lazy from reread.report.of_claims import claims_content
lazy from reread.report.of_studies import studies_content
lazy from reread.report.writing import write_report
lazy from reread.store.archive import Archive, is_archive
lazy from reread.study.places import Places
lazy from reread.study.replay import ReplayTerms


@click.command("report", short_help="Write one offline page, from the tables down to the replies.")
@options.studies
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="The page to write.",
)
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write each figure there, as SVG and as PDF.",
)
@click.option("--claims", metavar="NAME-OR-FILE", help="Report on a paper's claims instead.")
@click.option(
    "--rows",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder that holds the rows for --claims.",
)
@click.option("--no-replay", is_flag=True, help="Skip replay. The page says that it is unchecked.")
@click.option(
    "--max-images",
    type=click.IntRange(0),
    default=500,
    show_default=True,
    help="The most image previews to put in the page.",
)
@options.data
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    studies: tuple[str, ...],
    out: Path,
    figures: Path | None,
    claims: str | None,
    rows: Path | None,
    no_replay: bool,
    max_images: int,
    data: tuple[str, ...],
    show_gated: bool,
    as_json: bool,
) -> None:
    """Write one page that opens offline: what was checked, the tables and the figures.

    A number opens its cases, and a case its transcripts. It runs verify, replay and tables first;
    on a finding it still writes the page, and exits with 1. With no STUDY it takes all that have
    been run. Of a gated study it holds tables and figures only.
    """
    if (claims is None) != (rows is None) or (claims and studies):
        raise click.UsageError("--claims goes with --rows, and with no STUDY")

    here = Archive(root) if is_archive(root) else None
    check_destination(here, out, ".html", gated=False)
    if claims and rows:
        content = claims_content(load_claim_set(claims), rows, show_gated)
    else:
        terms = ReplayTerms(places=Places.parse(data), show_gated=show_gated)
        archive = open_archive(root)
        content = studies_content(archive, studies, terms, not no_replay, max_images)
    check_destination(here, out, ".html", content.holds_gated)
    written = write_report(content, out, figures)
    if as_json:
        say_json(written)
    else:
        for verdict in written.verdicts:
            say_verdict(replace(verdict, notices=[]))  # the page has those
        for text in [content.sections[0].about] if claims else written.remarks:
            say(text)
        exported = f", and {len(written.figures)} figure files in {figures}" if figures else ""
        say(f"Wrote {out} ({written.size / 1e6:.2f} MB){exported}")
    if written.holds_gated:
        remark("The page may hold gated data. Share it only with people who may see that data.")
    if not written.holds:
        raise SystemExit(1)
