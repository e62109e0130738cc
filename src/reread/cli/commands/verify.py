from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import say_json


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
    from reread.cli.verdicts import say_verdict, verdict_json
    from reread.parallel.choose import check_cluster, open_workers
    from reread.release.detect import is_release
    from reread.store.archive import Archive
    from reread.store.checksums import DESCRIPTION
    from reread.study.places import Places
    from reread.study.verdict import Verdict
    from reread.study.verify import is_large, verify

    def verify_archive(folder: Path) -> Verdict:
        archive = Archive(folder.absolute())
        check_cluster(archive.gated in archive.stores, scheduler, cluster_attested)
        heavy = is_large(archive)
        with open_workers(scheduler, heavy, needs=[archive.root / DESCRIPTION]) as workers:
            return verify(archive, Places.parse(data), show_gated, workers)

    if is_release(root):
        from reread.release.check import verify_release

        verdict = verify_release(root, verify_archive)
    else:
        verdict = verify_archive(root)
    if as_json:
        say_json(verdict_json(verdict))
    else:
        say_verdict(verdict)
    if not verdict.holds:
        raise SystemExit(1)
