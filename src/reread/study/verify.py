"""The verify claim: the bytes are the ones that were locked. It writes nothing."""

from contextlib import suppress

from reread.parallel.workers import Workers
from reread.paths import exists, matching
from reread.phrases import counted
from reread.store.archive import Archive
from reread.store.audit import audit
from reread.store.contents import CACHE
from reread.store.locks import MERGING
from reread.study.layout import run_names, study_names
from reread.study.lock_audit import LockAudit, tier_prefix
from reread.study.places import Places
from reread.study.staging import unfinished
from reread.study.unlisted import unlisted_files
from reread.study.verdict import Claim, Finding, Verdict

BYTES_WORTH_PROCESSES = 32 << 20
"""Threads spend much of a larger audit waiting for the interpreter's lock."""


def is_large(archive: Archive) -> bool:
    size = 0
    for store in archive.stores:
        packs = matching(store.root, f"{CACHE}/*.pack")
        for path in packs + matching(store.root, "manifests/*.jsonl"):
            with suppress(OSError):  # The audit reports it.
                size += path.stat().st_size
    return size > BYTES_WORTH_PROCESSES


def verify(
    archive: Archive, places: Places, show_gated: bool = False, workers: Workers | None = None
) -> Verdict:
    verdict = Verdict()
    totals = dict.fromkeys(("files", "calls", "images", "legacy"), 0)
    unreadable: dict[str, str] = {}
    for store in archive.stores:
        report = audit(store, workers.map if workers else None)
        tier = tier_prefix(store)
        verdict.findings += [Finding(tier + each.path, each.problem) for each in report.findings]
        unreadable |= {key: tier + each.path for each in report.findings for key in each.keys}
        verdict.notices += [f"{tier}{each.path}: {each.problem}" for each in report.notices]
        verdict.unchecked += [
            f"{tier}{folder}/: {counted(count, 'file')} that no run has locked"
            for folder, count in sorted(unlisted_files(store.root).items())
        ]
        totals = {name: count + report.counts[name] for name, count in totals.items()}
    names = study_names(archive.root)
    killed = {name: None for store in archive.stores for name in unfinished(store.root)}
    resume = [_how_to_finish(name, is_study=name in names) for name in killed]
    if exists(archive.root / MERGING):
        resume.append("A merge was killed or stopped midway; the same `reread merge` finishes it")
    for name in [*names, *run_names(archive.root)]:
        check = LockAudit(archive, name, verdict, unreadable, places, show_gated, workers)
        check.run(is_study=name in names)
    nouns = {"files": "file", "calls": "reply", "images": "image", "legacy": "legacy reply"}
    amounts = [counted(count, nouns[name]) for name, count in totals.items() if count]
    read = ", ".join([*amounts, counted(len(names), "study")])
    if verdict.holds:
        verdict.claims = [Claim("verify", "held", f"the bytes are the locked ones: {read}")]
        verdict.notices += resume
    else:
        verdict.claims = [Claim("verify", "failed", counted(len(verdict.findings), "finding"))]
        verdict.next_steps = resume + _next_steps(verdict.findings)
    return verdict


def _how_to_finish(name: str, is_study: bool) -> str:
    again = f"run {name}" if is_study else f"exec --record --name {name} -- COMMAND"
    return f"{name} was killed or stopped while it wrote its results; `reread {again}` finishes"


def _next_steps(findings: list[Finding]) -> list[str]:
    edited = sorted(
        {
            study
            for finding in findings
            if finding.path.endswith("/study.toml") or "input file" in finding.problem
            for study in finding.studies
        }
    )
    restore = "Restore the files from git, or from a sound copy: `reread repair --from COPY`."
    relock = [
        f"If you meant to change {study} or its data, `reread run {study}` locks it anew. "
        f"`reread diff {study}` shows the change."
        for study in edited
    ]
    return [*relock, restore]
