from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say_json
lazy from reread.cli.verdicts import say_verdict, verdict_json
lazy from reread.parallel.choose import check_cluster, open_workers
lazy from reread.release.check import verify_release
lazy from reread.release.detect import is_release
lazy from reread.store.archive import Archive
lazy from reread.store.checksums import DESCRIPTION
lazy from reread.study.places import Places
lazy from reread.study.verdict import Verdict
lazy from reread.study.verify import is_large, verify


@click.command("verify")
@options.data
@options.scheduler
@options.attest_cluster
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    data: tuple[str, ...],
    scheduler: str | None,
    cluster_attested: bool,
    show_gated: bool,
    as_json: bool,
) -> None:
    """Check that every byte of the archive is the one that was locked.

    It reads everything and writes nothing. Each finding comes with the studies and tables that it
    touches. Input files are checked where they are at hand.
    """

    def verify_archive(folder: Path) -> Verdict:
        archive = Archive(folder.absolute())
        check_cluster(archive.gated in archive.stores, scheduler, cluster_attested)
        heavy = is_large(archive)
        with open_workers(scheduler, heavy, needs=[archive.root / DESCRIPTION]) as workers:
            return verify(archive, Places.parse(data), show_gated, workers)

    verdict = verify_release(root, verify_archive) if is_release(root) else verify_archive(root)
    if as_json:
        say_json(verdict_json(verdict))
    else:
        say_verdict(verdict)
    if not verdict.holds:
        raise SystemExit(1)
