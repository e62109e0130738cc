"""reread import"""

import sys
from pathlib import Path

import click
import msgspec

from reread.cli import options
from reread.cli.output import remark, say, say_json
from reread.errors import BadInput
lazy from reread.store.archive import Archive
lazy from reread.store.importing import Faults, Imported, import_logs
lazy from reread.store.store import Store

_CONFLICTS_SHOWN = 10


@click.command("import", short_help="Add call logs, or legacy caches, to the archive.")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@options.access
@click.option(
    "--model",
    default="gemini-2.5-flash",
    show_default=True,
    help="The model behind legacy lines that keep their prompt and name no model.",
)
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    files: tuple[Path, ...],
    gated: bool | None,
    model: str,
    show_gated: bool,
    as_json: bool,
) -> None:
    """Add call logs, or legacy caches, to the archive. Importing twice adds nothing.

    A log has a JSON object on each line, with model, prompt and response (may be null), and
    optionally temperature (0 if absent), draw, image (a path relative to the log), reading, and
    the labels cohort, arm, case_id and condition.

    A folder is searched for logs and caches; - is standard input. Every sound line is kept. If any
    line is bad, it is named and the exit status is 2.
    """
    store = Archive(root).store_for(gated)
    sources = [sys.stdin.buffer if str(path) == "-" else path for path in files]
    report = import_logs(store, sources, model)
    conflicts, old_conflicts = store.conflicts(), store.legacy_conflicts()
    named = show_gated or not store.gated
    if as_json:
        counts = {"conflicts": len(conflicts), "legacy_conflicts": len(old_conflicts)}
        keys = {"conflicting_keys": conflicts + old_conflicts} if named else {}
        say_json(msgspec.to_builtins(report) | counts | keys)
    else:
        _say_report(report, store, model)
        _say_conflicts("requests", conflicts, store if named else None)
        _say_conflicts("legacy keys", old_conflicts, store if named else None)
    if report.bad_lines.count:
        for line in _listed(report.bad_lines):
            remark(line)
        raise BadInput(
            f"bad lines left out: {report.bad_lines.count:,}. Every other line is in the archive; "
            "mend these and import again."
        )


def _say_report(report: Imported, store: Store, model: str) -> None:
    say(f"Imported into the {store.tier} store. Files: {report.files:,}. Lines: {report.lines:,}.")
    say(f"  new replies: {report.new_replies:,}")
    for label, count in (
        ("new legacy replies, which have no request", report.new_legacy_replies),
        ("new images", report.new_images),
        ("null replies, kept as null", report.null_replies),
        (f"lines that name no model, taken as {model} (see --model)", report.lines_with_no_model),
        ("files skipped, being neither logs nor caches", report.skipped_files),
        ("torn lines, whose replies are lost", report.torn_lines.count),
    ):
        if count:
            say(f"  {label}: {count:,}")
    for line in _listed(report.torn_lines):
        say(f"    {line}")
    if report.ignored_fields:
        say(f"  fields ignored: {', '.join(report.ignored_fields)}")


def _say_conflicts(what: str, keys: list[str], store: Store | None) -> None:
    if not keys:
        return
    say(f"Conflicts: {len(keys):,} {what} have more than one reply. All replies are kept.")
    if store is None:
        return
    for key in keys[:_CONFLICTS_SHOWN]:
        notes = store.calls_under(key)[0].notes[:1] if what == "requests" else []
        labels = [label for n in notes for label in (n.cohort, n.arm, n.case_id, n.condition)]
        say("  ".join(["", key, *filter(None, labels)]))
    if len(keys) > _CONFLICTS_SHOWN:
        say(f"  and {len(keys) - _CONFLICTS_SHOWN:,} more; --json lists them all")


def _listed(faults: Faults) -> list[str]:
    more = faults.count - len(faults.first)
    return faults.first + ([f"and {more:,} more"] if more else [])
