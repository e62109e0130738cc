"""Checks a release that someone else built."""

from collections.abc import Callable, Collection
from pathlib import Path

from reread.errors import BadInput, Damage
from reread.phrases import counted, some_of
from reread.release.bag import audit_bag
from reread.release.description import (
    ARCHIVE,
    Credentialed,
    Public,
    read_description,
    rows_path,
    tables_path,
)
from reread.release.package import read_rows
from reread.release.public import check_tables
from reread.schema import not_one_of
from reread.store.files import inside
from reread.study.lock import decode_stored
from reread.study.tabulate import TABLE_FILES
from reread.study.verdict import Claim, ClaimName, Finding, Verdict
from reread.tables.result import Table


def open_release(root: Path) -> Public | Credentialed:
    """Only once every file is the one that the manifests list."""
    findings, _ = audit_bag(root)
    if findings:
        raise Damage(f"{root / findings[0].path}: {findings[0].problem}. Run `reread verify`.")
    return read_description(root)


def verify_release(root: Path, verify_archive: Callable[[Path], Verdict]) -> Verdict:
    """The bag's manifests and, in a credentialed release, the archive inside it."""
    findings, sound = audit_bag(root)
    if findings:
        return Verdict(
            findings=[Finding(each.path, each.problem) for each in findings],
            claims=[Claim("verify", "failed", counted(len(findings), "finding"))],
            next_steps=["Fetch the release again from whoever published it."],
        )
    release = read_description(root)
    if isinstance(release, Credentialed):
        verdict = verify_archive(inside(root, ARCHIVE))
        if release.rows_file and not verdict.findings:
            summary = f"the bytes are those that were released: {counted(sound, 'file')}"
            verdict.claims = [Claim("verify", "held", summary)]
        verdict.notices.append(f"a credentialed release, which rebuilds {some_of(release.labels)}")
        return verdict
    summary = f"the bytes are those of the public release {release.label}: {counted(sound, 'file')}"
    return Verdict(
        claims=[Claim("verify", "held", summary)],
        unchecked=["the cases, images and calls, which only the credentialed release holds"],
    )


def check_release(
    root: Path, studies: Collection[str], claims: Collection[ClaimName]
) -> Verdict | Path:
    """The verdict on `tables` or `replay`, or else the archive to check in its place."""
    release = open_release(root)
    for study in set(studies) - {release.title}:
        raise BadInput(f"{root}: the study {not_one_of(study, [release.title])}")
    verdict = Verdict(study=release.title)
    if isinstance(release, Credentialed):
        if release.rows_file is None:
            return inside(root, ARCHIVE)
        reason = "it holds rows alone; rebuild its public release, and check that"
        verdict.claims = [Claim(claim, "unchecked", reason) for claim in claims]
        return verdict
    if "replay" in claims:
        reason = "unavailable in a public release, which holds no calls"
        verdict.claims.append(Claim("replay", "unchecked", reason))
    _check_tables(root, release, verdict)
    return verdict


def _check_tables(root: Path, release: Public, verdict: Verdict) -> None:
    path = inside(root, tables_path(TABLE_FILES["json"]))
    verdict.tables = decode_stored(path.read_bytes(), list[Table], str(path))
    rows = {
        name: read_rows(inside(root, rows_path(name)), {each.name: each.type for each in columns})
        for name, columns in release.rows.items()
    }
    found = check_tables(release, rows, verdict.tables)
    verdict.findings += [
        Finding(f"cell {cell}", f"does not follow from the rows: {how}")
        for cell, how in found.mismatches.items()
    ]
    verdict.unchecked += [f"{what}: {some_of(ids)}" for what, ids in found.unchecked.items()]
    if release.cells_withheld:
        verdict.notices.append(f"left out of the release: {some_of(release.cells_withheld)}")
    if found.mismatches:
        claim = Claim("tables", "failed", f"{counted(len(found.mismatches), 'cell')} in dispute")
    elif found.matched:
        claim = Claim("tables", "held", f"{counted(found.matched, 'cell')} from the released rows")
    else:
        claim = Claim("tables", "unchecked", "no cell can be computed from what is released")
    verdict.claims.append(claim)
