"""Builds a release aside, scans it, and only then moves it into place."""

import os
from pathlib import Path

from msgspec import Struct

from reread.errors import BadInput, Damage, Leak
from reread.git import Repository, work_tree_of
from reread.models.environment import credentials_in
from reread.paths import exists
from reread.release.aside import built_aside
from reread.release.bag import check_physionet_names, files_in, seal_bag, write_files
from reread.release.columns import resolve
from reread.release.credentialed import LINKS, write_credentialed
from reread.release.description import ARCHIVE, ORIGINAL, Public
from reread.release.known import Known
from reread.release.ledger import Choices, Entry, Recipe, read_ledger, record
from reread.release.material import CASE, PATIENT, Material
from reread.release.public import public_files
from reread.release.scan import Scanner
from reread.schema import not_one_of
from reread.store.archive import GATED, is_archive
from reread.store.store import Store

SHORTEST_KEY = 16
FINDINGS_SHOWN = 10


class Built(Struct, frozen=True, omit_defaults=True):
    audience: str
    out: str
    labels: list[str]
    """Of the public release, or of those that a credentialed one can rebuild."""
    columns: dict[str, list[str]] = {}
    columns_withheld: list[str] = []
    cells_withheld: list[str] = []
    new_secret: str | None = None
    """Where it is kept, if one was made."""
    rebuilt_identically: bool = False


def choices_for(material: Material, asked: Choices) -> Choices:
    named = resolve(asked.columns, material.sources, "--column")
    without = resolve(asked.without, material.sources, "--without")
    if both := set(named) & set(without):
        raise BadInput(f"{min(both)} is given to both --column and --without")
    return Choices(asked.patients, named, without, asked.tables_only)


def build_public(material: Material, choices: Choices, gated: Store, out: Path) -> Built:
    """Under a new secret, unless a credentialed release already holds one for this very release."""
    waiting = (each.recipe for each in read_ledger(gated, material.digest) if not each.built)
    reserved = next((recipe for recipe in waiting if recipe.choices == choices), None)
    recipe = reserved or Recipe.fresh(material.digest, choices)
    # A release that is refused leaves no new gated store behind.
    with built_aside(out, gated.root, may_write=exists(gated.root)) as folder:
        description, built = _write_public(folder, material, recipe)
        ledger = record(gated, Entry(recipe, built))
    return _summary(material, description, out, new_secret=None if reserved else str(ledger))


def rebuild_public(
    material: Material, label: str | None, choices: Choices, gated: Store, out: Path
) -> Built:
    """Without a label, the latest: of those with these choices, if any were made."""
    entries = {
        entry.recipe.label: entry
        for entry in read_ledger(gated, material.digest)
        if choices in (Choices(), entry.recipe.choices)
    }
    if not entries:
        raise BadInput("no public release was made from this material, with these choices")
    label = label or next(reversed(entries))
    if label not in entries:
        raise BadInput(f"--rebuild: the release {not_one_of(label, entries)}")
    # The gated store may be part of a release that someone else built.
    with built_aside(out, gated.root, may_write=False) as folder:
        description, built = _write_public(folder, material, entries[label].recipe)
    if entries[label].built not in (None, built):
        raise Damage(
            f"{out} is not byte for byte the release {label} that was first built. "
            "Compare the two, and use the same version of reread."
        )
    return _summary(material, description, out, identical=entries[label].built is not None)


def build_credentialed(material: Material, choices: Choices, gated: Store, out: Path) -> Built:
    """With no public release yet, it reserves the secret of the one that `choices` describe."""
    _refuse_where_git_sees(gated.root.parent, out)
    entries = read_ledger(gated, material.digest)
    reserved = None if entries else Entry(Recipe.fresh(material.digest, choices))
    entries += [reserved] if reserved else []
    with built_aside(out, gated.root) as folder:
        write_credentialed(folder, material, entries)
        seal_bag(folder, "Restricted data: the credentialed release of a reread study")
        check_physionet_names(folder)
        restricted = (f"{ARCHIVE}/{GATED}/", LINKS, ORIGINAL)
        names = list(files_in(folder))
        _scan(folder, [name for name in names if not name.startswith(restricted)], material.known)
        _scan(folder, [name for name in names if name.startswith(restricted)], None)
        ledger = record(gated, reserved) if reserved else None
    labels = [entry.recipe.label for entry in entries]
    return Built("credentialed", str(out), labels, new_secret=str(ledger) if ledger else None)


def _write_public(folder: Path, material: Material, recipe: Recipe) -> tuple[Public, str]:
    files, description = public_files(material, recipe)
    write_files(folder, files)
    built = seal_bag(folder, "De-identified results: the public release of a reread study")
    _scan(folder, list(files_in(folder)), material.known)
    return description, built


def _scan(folder: Path, names: list[str], gated: Known | None) -> None:
    """Without `gated`, the files are meant to hold gated data, and only an API key is a finding."""
    known = Known() if gated is None else gated
    for variable, key in credentials_in(os.environ):
        if len(key) >= SHORTEST_KEY:
            known.add_phrase(key, f"the value of {variable}")
    scanner = Scanner(known, identifiers=gated is not None)
    for name in sorted(names):
        scanner.name(name, name)
        scanner.path(folder / name, name)
    if findings := scanner.result.findings:
        listed = "".join(f"\n  {hit}" for hit in findings[:FINDINGS_SHOWN])
        raise Leak(f"nothing was released, because the scan found:{listed}")


def _refuse_where_git_sees(root: Path, out: Path) -> None:
    """A bag for PhysioNet can hold no .gitignore, so it cannot hide itself as gated/ does."""
    root, out = root.resolve(), out.resolve()
    if out.is_relative_to(root / GATED):
        return
    if work_tree := work_tree_of(out):
        relative = (out / "README.md").relative_to(work_tree).as_posix()
        if Repository(work_tree).ignores(relative):
            return
    elif not (out.is_relative_to(root) and is_archive(root)):
        return
    raise BadInput(
        f"--out {out}: a credentialed release holds gated data, and git could pick it up here. "
        f"Build it under {root / GATED}, or outside the archive and any repository."
    )


def _summary(
    material: Material,
    release: Public,
    out: Path,
    new_secret: str | None = None,
    identical: bool = False,
) -> Built:
    columns = {name: [column.name for column in own] for name, own in release.rows.items()}
    every = {name for rows in material.sources.values() for row in rows for name in row}
    withheld = sorted(every.difference([CASE, PATIENT], *columns.values())) if columns else []
    # Another pipeline may key its columns by id.
    withheld = list(dict.fromkeys(map(Scanner(material.known).masked, withheld)))
    return Built(
        "public",
        str(out),
        [release.label],
        columns,
        withheld,
        release.cells_withheld,
        new_secret,
        identical,
    )
