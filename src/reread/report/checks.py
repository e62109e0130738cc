"""Runs verify, replay and tables for a page, and keeps gated and local details out of them."""

from functools import partial

from msgspec.structs import replace

from reread.errors import BadInput
from reread.parallel.choose import open_workers
from reread.paths import is_file
from reread.phrases import counted
from reread.store.archive import GATED, Archive
from reread.study.check import check_and_screen_tables, check_study, why_unchecked
from reread.study.layout import Layout, run_names
from reread.study.lock import Locked, is_gated
from reread.study.places import Places
from reread.study.replay import ReplayTerms, replay_rows
from reread.study.verdict import Claim, Finding, Verdict
from reread.study.verify import is_large, verify


def archive_verdict(archive: Archive, places: Places, show_gated: bool) -> Verdict:
    with open_workers(None, is_large(archive)) as workers:
        verdict = verify(archive, places, show_gated, workers)
    verdict.unchecked += [f"{run}: {why_unchecked(run)}" for run in run_names(archive.root)]
    if not show_gated:
        # These can name a gated call's key, by which a holder of the data could find its case.
        public = [it for it in verdict.findings if not _is_about_gated(archive, it)]
        notices = [it for it in verdict.notices if not it.startswith(f"{GATED}/")]
        verdict.findings = public + _withheld(len(verdict.findings) - len(public), "verify")
        if hidden := len(verdict.notices) - len(notices):
            notices.append(f"{counted(hidden, 'notice')} on gated files: see `reread verify`")
        verdict.notices = notices
    return _without_local_paths(verdict, archive, places)


def study_verdict(archive: Archive, name: str, terms: ReplayTerms, replay: bool) -> Verdict:
    rows = partial(_replay, terms) if replay else _not_replayed
    verdict = check_study(archive, name, {"replay": rows, "tables": check_and_screen_tables})
    if is_gated(archive, Layout(name)) and not terms.show_gated:
        verdict.findings = _withheld(len(verdict.findings), f"replay {name}")
        verdict.disputed_readings = []
    return _without_local_paths(verdict, archive, terms.places)


def _replay(terms: ReplayTerms, locked: Locked, verdict: Verdict) -> None:
    try:
        replay_rows(locked, verdict, terms)
    except BadInput as error:
        verdict.claims.append(Claim("replay", "failed", "the study cannot be run as it stands"))
        verdict.findings.append(Finding(locked.layout.study_file, str(error)))


def _not_replayed(_: Locked, verdict: Verdict) -> None:
    verdict.claims.append(Claim("replay", "unchecked", "this page was made with --no-replay"))


def _is_about_gated(archive: Archive, finding: Finding) -> bool:
    touched = (is_gated(archive, Layout(study)) for study in finding.studies)
    return finding.path.startswith(f"{GATED}/") or any(touched)


def _withheld(count: int, command: str) -> list[Finding]:
    problem = f"{counted(count, 'finding')}, left out of this page; `reread {command}` lists them"
    return [Finding("gated data", problem)] if count else []


def _without_local_paths(verdict: Verdict, archive: Archive, places: Places) -> Verdict:
    """A page goes to reviewers, and a path can hold its author's name."""
    folders = {str(path): f"<{cohort}>" for cohort, path in places.by_cohort.items()}
    folders |= {str(path.parent): "<data>" for path in places.by_cohort.values() if is_file(path)}
    folders |= {str(places.base): "<data>"} if places.base else {}
    folders[str(archive.root)] = "<archive>"

    def local(text: str) -> str:
        for folder in sorted(folders, key=len, reverse=True):
            text = text.replace(folder, folders[folder])
        return text

    verdict.findings = [
        replace(it, path=local(it.path), problem=local(it.problem)) for it in verdict.findings
    ]
    verdict.notices = list(map(local, verdict.notices))
    return verdict
