"""BagIt 1.0 (RFC 8493), written with no date or version so that a rebuild gives the same bytes."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from reread.errors import BadInput
from reread.paths import is_file, walk
from reread.store.audit import Finding
from reread.store.canonical import digest
from reread.store.checksums import LINE_ENDS_CHANGED
from reread.store.files import file_digest, inside, writing_to

PAYLOAD = "data"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
DECLARATION = "bagit.txt"
# Git and PhysioNet add these to what they are given.
ADDED_BY_HOSTS = (".git", "LICENSE.txt", "SHA256SUMS.txt")
MAX_MANIFEST_BYTES = 16 << 20

_ENTRY = re.compile(r"([0-9a-f]{64})  (\S[^\r]*)")
_PHYSIONET_NAME = re.compile(r"(?![.-])(?!.*\.\.)[A-Za-z0-9_.-]{1,100}(?<![.-])")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        path = inside(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing_to(path):
            path.write_bytes(data)


def seal_bag(folder: Path, description: str) -> str:
    """Lists all that is in the folder. Returns the tag manifest's digest, which covers it all."""
    payload = [name for name in files_in(folder) if name.startswith(f"{PAYLOAD}/")]
    octets = sum((folder / name).stat().st_size for name in payload)
    info = f"External-Description: {description}\nPayload-Oxum: {octets}.{len(payload)}\n"
    write_files(
        folder,
        {
            DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
            "bag-info.txt": info.encode(),
            MANIFEST: _manifest(folder, payload),
        },
    )
    tags = _manifest(folder, [name for name in files_in(folder) if name not in payload])
    write_files(folder, {TAG_MANIFEST: tags})
    return digest(tags)


def check_physionet_names(folder: Path) -> None:
    for name in files_in(folder):
        if not all(map(_PHYSIONET_NAME.fullmatch, name.split("/"))):
            raise BadInput(f"{name}: PhysioNet takes no such name; rename the study, arm or cohort")


def audit_bag(folder: Path) -> tuple[list[Finding], int]:
    """What is changed, missing or extra, and how many files are sound."""
    findings = []
    listed: dict[str, str] = {}
    for manifest in (TAG_MANIFEST, MANIFEST):
        entries, problem = _read_manifest(folder, manifest)
        listed |= entries
        if problem:
            findings.append(Finding(manifest, problem))
    if findings:
        return findings, 0
    problems = {name: _problem(folder, name, expected) for name, expected in listed.items()}
    findings = [Finding(name, problem) for name, problem in problems.items() if problem]
    extra = sorted(set(files_in(folder)) - {TAG_MANIFEST, *listed})
    sound = len(listed) - len(findings)
    return findings + [Finding(name, "is in no manifest") for name in extra], sound


def files_in(folder: Path) -> Iterator[str]:
    for here, folders, files in walk(folder):
        if here == folder:
            folders[:] = set(folders).difference(ADDED_BY_HOSTS)
            files = list(set(files).difference(ADDED_BY_HOSTS))
        yield from ((here / name).relative_to(folder).as_posix() for name in files)


def _manifest(folder: Path, names: list[str]) -> bytes:
    return "".join(f"{file_digest(folder / name)}  {name}\n" for name in sorted(names)).encode()


def _read_manifest(folder: Path, name: str) -> tuple[dict[str, str], str | None]:
    path = inside(folder, name)
    if not is_file(path):
        return {}, "is missing"
    with path.open("rb") as file:
        text = file.read(MAX_MANIFEST_BYTES).decode(errors="replace")
    if "\r\n" in text:
        return {}, LINE_ENDS_CHANGED
    entries = [_ENTRY.fullmatch(line) for line in text.removesuffix("\n").split("\n")]
    problem = None if all(entries) and text.endswith("\n") else "is not a list of digests and paths"
    return {found[2]: found[1] for found in entries if found}, problem


def _problem(folder: Path, name: str, expected: str) -> str | None:
    try:
        path = inside(folder, name)
    except BadInput:
        return "leads outside the release"
    if not is_file(path):
        return "is missing"
    return None if file_digest(path) == expected else "does not match its checksum"
