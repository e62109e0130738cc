"""A program's run, from its start to the verdict on it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reread.endpoint.child import run_child
from reread.endpoint.named import NamedRun, RunLock
from reread.endpoint.outputs import Outputs, output_name
from reread.endpoint.server import serving
from reread.endpoint.session import Session
from reread.endpoint.terms import Terms
from reread.errors import BadInput, Miss, RereadError
from reread.models.cost import total_spent
from reread.models.environment import Secrets
from reread.store.archive import Archive
from reread.study.staging import finish_killed_run

MAX_LISTED = 5


class Verdict(Struct):
    lines: list[str]
    status: int = 0

    def find(self, findings: list[str]) -> None:
        self.lines += findings
        if findings:
            self.status = RereadError.exit_status


def judge(session: Session) -> Verdict:
    problems = list(session.problems.values())
    lines = list(dict.fromkeys(map(str, problems)))[:MAX_LISTED]
    if problems:
        lines.append(f"Calls not answered: {len(problems):,}.")
    if any(isinstance(each, Miss) for each in problems) and not session.records:
        lines.append("No model was reached. With --record, missing calls are made.")
    if session.turned_away:
        lines.append(
            f"Requests turned away for their key: {session.turned_away:,}. "
            "A program must take its key from OPENAI_API_KEY or GEMINI_API_KEY."
        )
    lines.append(total_spent([caller.spent for caller in session.callers]).summary())
    return Verdict(lines, min((problem.exit_status for problem in problems), default=0))


def execute(archive: Archive, terms: Terms, command: Sequence[str]) -> Verdict:
    with terms.session(terms.stores(archive)) as session:
        return _run(session, command)


def record_named(
    archive: Archive, terms: Terms, command: Sequence[str], name: str, declared: Sequence[Path]
) -> Verdict:
    for store in archive.stores:
        finish_killed_run(store.root, name)
    run = NamedRun(archive, name)
    if run.store and terms.gated not in (None, run.store.gated):
        tier = "gated" if run.store.gated else "public"
        raise BadInput(f"the run {name!r} is {tier}; record this one under another name")
    store = run.store or archive.store_for(terms.gated)
    earlier, pins = run.read(store) if run.store else (None, None)
    outputs = Outputs([*map(output_name, declared)] or (earlier.outputs if earlier else []))
    terms = replace(terms, deployment=terms.deployment or (earlier.deployment if earlier else None))
    served = earlier.served if earlier else None
    with terms.session([store], pins, served) as session:
        verdict = _run(session, command)
    digests = outputs.digests()
    if not verdict.status:
        verdict.find(_output_findings(digests, digests, session.show_text))
    if verdict.status:
        verdict.lines.append(f"The run {name!r} was not locked. Its calls are kept.")
        return verdict
    lock = RunLock(
        command=[*map(Secrets(os.environ).scrub, command)],
        deployment=terms.deployment,
        served=session.callers[0].served,
        attested=terms.attested or bool(earlier and earlier.attested),
        outputs={path: digest for path, digest in digests.items() if digest},
    )
    run.write(store, lock, session.used)
    verdict.lines.append(f"Locked {name!r}: {len(session.used):,} calls, {len(digests)} outputs.")
    return verdict


def replay_named(
    archive: Archive, terms: Terms, command: Sequence[str], name: str, declared: Sequence[Path]
) -> Verdict:
    run = NamedRun(archive, name)
    if run.store is None:
        raise BadInput(f"this copy of the archive has no run {name!r}; --record makes one")
    lock, pins = run.read(run.store)
    if unknown := set(map(output_name, declared)) - set(lock.outputs):
        raise BadInput(f"the run {name!r} locked no output {min(unknown)}; add it with --record")
    outputs = Outputs(lock.outputs)
    terms = replace(terms, deployment=terms.deployment or lock.deployment)
    with terms.session([run.store], pins) as session:
        verdict = _run(session, command)
    if not verdict.status:
        verdict.find(_output_findings(outputs.digests(), lock.outputs, session.show_text))
    if unused := len(pins.keys() - session.used.keys()):
        verdict.lines.append(f"{unused:,} of the {len(pins):,} locked calls went unused.")
    if not verdict.status:
        held = f"Outputs with the locked bytes: {len(lock.outputs)} of {len(lock.outputs)}."
        verdict.lines.append(held if lock.outputs else "No output is locked, so none was checked.")
    return verdict


def _run(session: Session, command: Sequence[str]) -> Verdict:
    with serving(session) as address:
        status = run_child(command, address)
    verdict = judge(session)
    if status:
        verdict.lines.append(f"The program exited with status {status}.")
    elif not (session.used or session.problems or session.turned_away):
        verdict.lines.append("No call reached the endpoint. Does the program set its own base URL?")
    return Verdict(verdict.lines, verdict.status or status)


def _output_findings(
    found: Mapping[str, str | None], expected: Mapping[str, str | None], show_names: bool
) -> list[str]:
    findings = []
    for number, (path, digest) in enumerate(found.items(), 1):
        label = path if show_names else f"Output {number} (--show-gated names it)"
        if digest is None:
            findings.append(f"{label}: the program did not write it.")
        elif digest != expected[path]:
            findings.append(f"{label}: differs from the locked output.")
    return findings
