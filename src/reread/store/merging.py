"""Brings another archive's packs and studies into this one, each tier into its own."""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import msgspec

from reread.errors import BadInput, Damage
from reread.paths import exists, matching, names_in
from reread.store.archive import FOLDERS, RELEASES, Archive
from reread.store.canonical import digest
from reread.store.checksums import DESCRIPTION, read_checksums, update_checksums
from reread.store.contents import CACHE, cache_file
from reread.store.files import file_digest, inside, unlinked, write_atomically
from reread.store.housekeeping import require_sound
from reread.store.locks import MERGING, store_lock
from reread.store.log import LOG_NAME, read_log
from reread.store.pack import PACK_NAME
from reread.store.sealing import pack_log, publish
from reread.store.store import Store


class Merged(msgspec.Struct):
    tier: str
    packs: int
    studies: list[str]
    files_left_out: int
    """Listed by the other archive, outside its four folders: input data, as a rule."""
    conflicts: int


def merge(ours: Archive, theirs: Archive, gated: bool) -> list[Merged]:
    """Checks everything before it writes anything. If it is cut off, merging again finishes it."""
    if ours.root.samefile(theirs.root):
        raise BadInput(f"{theirs.root} is this archive")
    sources = theirs.stores if gated else [theirs.public]
    pairs = [(ours.store_for(source.gated), source) for source in sources]
    with ExitStack() as locks:
        for target, source in pairs:
            require_sound(source)
            require_sound(target)
            if exists(target.root):
                locks.enter_context(store_lock(target.root))
            _refuse_clashes(target.root, source.root)
        write_atomically(sign := unlinked(ours.root, MERGING), b"")
        # Gated first: a study's public part says that its gated part is complete.
        merged = [_merge_store(*pair) for pair in reversed(pairs)][::-1]
        sign.unlink()
        return merged


def in_archive_folders(name: str) -> bool:
    """A stranger's list may name any path, such as a Makefile or a git hook."""
    folder, *rest = name.split("/")
    return folder in FOLDERS and bool(rest) and not any(part.startswith(".") for part in rest)


def _study_files(root: Path) -> dict[str, str]:
    """Digests by path, of the listed files and of the study files that have not been run yet."""
    unrun = (path.relative_to(root).as_posix() for path in matching(root, "replay/*/study.toml"))
    files = {name: file_digest(inside(root, name)) for name in unrun} | read_checksums(root)
    return {
        name: found
        for name, found in files.items()
        if in_archive_folders(name) and not name.startswith(CACHE) and name != DESCRIPTION
    }


def _refuse_clashes(target: Path, source: Path) -> None:
    theirs = _study_files(source)
    clashes = {
        name
        for name, expected in theirs.items()
        if exists(path := inside(target, name)) and file_digest(path) != expected
    }
    our_studies = _by_study(_study_files(target))
    for study, files in _by_study(theirs).items():
        if not (files <= our_studies[study] or our_studies[study] <= files):
            clashes.add(f"replay/{study}")
    if clashes:
        shown = sorted({_study_of(name) or name for name in clashes})
        raise BadInput(
            f"both archives have {', '.join(shown)}, and the two differ. Nothing was merged. "
            "Give one of each pair another name, and run it again under that name."
        )


def _study_of(name: str) -> str | None:
    folder, rest = name.split("/", 1)
    return None if folder == "vendor" else rest.split("/")[0].split(".")[0]


def _by_study(files: dict[str, str]) -> defaultdict[str, set[str]]:
    """Names that differ only in case are one folder on macOS and Windows."""
    studies = defaultdict(set)
    for name in files:
        if study := _study_of(name):
            studies[study.casefold()].add(name)
    return studies


def _merge_store(target: Store, source: Store) -> Merged:
    target.prepare()
    before, listed = read_checksums(target.root), read_checksums(source.root)
    for name in sorted(names_in(source.root / CACHE)):
        if (named := PACK_NAME.fullmatch(name)) and f"{CACHE}/{name}" not in before:
            publish(target.root, name, _read(source.root, f"{CACHE}/{name}", named[2]))
        elif LOG_NAME.fullmatch(name):
            pack_log(target.root, read_log(cache_file(source.root, name)))
    packs = len(read_checksums(target.root)) - len(before)

    files = _study_files(source.root)
    absent = [name for name in files if not exists(inside(target.root, name))]
    # A lock goes last, after all that it names.
    for name in sorted(absent, key=lambda name: name.endswith(".lock")):
        write_atomically(inside(target.root, name), _read(source.root, name, files[name]))
    update_checksums(target.root, {name: files[name] for name in files.keys() & listed.keys()})

    studies = sorted({study for name in absent if (study := _study_of(name))})
    left_out = sum(
        not (in_archive_folders(name) or name.startswith((".gitignore", RELEASES)))
        for name in listed
    )
    return Merged(target.tier, packs, studies, left_out, len(target.conflicts()))


def _read(root: Path, name: str, digest_start: str) -> bytes:
    data = inside(root, name).read_bytes()
    if not digest(data).startswith(digest_start):
        raise Damage(f"{root / name} changed while it was being merged")
    return data
