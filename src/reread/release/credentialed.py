"""A credentialed release: an archive of one study alone, the link table and the secrets."""

import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from reread.cues.font import FONT_PATH, FONT_SHA256
from reread.errors import Damage
from reread.release import ledger
from reread.release.bag import write_files
from reread.release.description import ARCHIVE, DESCRIPTION, Credentialed, original_path
from reread.release.material import CASE, PATIENT, Material
from reread.release.package import Described, Resource, package_files
from reread.release.readme import credentialed_readme
from reread.store.archive import GATED
from reread.store.canonical import digest
from reread.store.checksums import update_checksums
from reread.store.entries import Entry, batches
from reread.store.files import inside
from reread.store.locks import LOCKS
from reread.store.store import Store, key_bytes
from reread.store.writer import BATCH_BYTES, BATCH_ENTRIES, image_entry
from reread.study.lock import Locked, gated_digest_of
from reread.study.manifests import locked_drawings, locked_steps

LINKS = "data/links.csv"
FONT_LICENCE = "vendor/fonts/LICENSE.txt"
LINK_COLUMNS = [
    Described("release", "string", "The label of a public release."),
    Described("case_id", "string", "The case's id in the source data."),
    Described("case", "string", "Its pseudonym in that release."),
    Described("patient_id", "string", "Its patient's id in the source data, where known."),
    Described("patient", "string", "That patient's pseudonym, if the release groups patients."),
]


def write_credentialed(folder: Path, material: Material, entries: list[ledger.Entry]) -> None:
    # Neither tier is told that it is gated: PhysioNet takes no .gitignore.
    public, gated = Store(folder / ARCHIVE), Store(folder / ARCHIVE / GATED)
    public.prepare()
    for entry in entries:
        ledger.record(gated, entry)
    rows_file = None
    if isinstance(material.origin, Locked):
        _copy_study(material.origin, public, gated if material.origin.gated else public)
    else:
        path, rows_file = material.origin
        shutil.copyfile(path, folder / original_path(rows_file))
    for store in (public, gated):
        shutil.rmtree(store.root / LOCKS)
    labels = [entry.recipe.label for entry in entries]
    release = Credentialed(title=material.title, labels=labels, rows_file=rows_file)
    links = Resource("links", LINKS, LINK_COLUMNS, list(_links(material, entries)))
    write_files(folder, package_files("credentialed", material.title, [links]))
    write_files(folder, {DESCRIPTION: release.encoded(), "README.md": credentialed_readme(release)})


def _links(material: Material, entries: list[ledger.Entry]) -> Iterator[dict[str, str | None]]:
    cases = {row[CASE]: row.get(PATIENT) for rows in material.sources.values() for row in rows}
    for recipe in (entry.recipe for entry in entries):
        for case, patient in sorted(cases.items()):
            grouped = patient and recipe.choices.patients
            yield {
                "release": recipe.label,
                "case_id": case,
                "case": recipe.pseudonym(CASE, case),
                "patient_id": patient,
                "patient": recipe.pseudonym(PATIENT, patient) if patient and grouped else None,
            }


def _copy_study(locked: Locked, public: Store, tier: Store) -> None:
    layout, root = locked.layout, locked.archive.root
    with tier.writer() as writer:
        for batch in batches(
            chain(_used_calls(locked), _used_images(locked)), BATCH_BYTES, BATCH_ENTRIES
        ):
            writer.add_entries(batch)
    lock = inside(locked.store.root, layout.lock).read_bytes()
    _add(tier, {layout.lock: lock})
    for name in locked.lock.files:
        _add(tier, {name: locked.file(name).read_bytes()})
    files = {layout.study_file: inside(root, layout.study_file).read_bytes()}
    if locked.gated:
        files[layout.gated_digest] = gated_digest_of(lock)
    if locked.lock.font:
        files |= {name: inside(root, name).read_bytes() for name in (FONT_PATH, FONT_LICENCE)}
        if digest(files[FONT_PATH]) != FONT_SHA256:
            raise Damage(f"{root / FONT_PATH}: is not the font that was locked")
    _add(public, files)


def _used_calls(locked: Locked) -> Iterator[Entry]:
    """Only the replies that the lock names: the store may hold other studies, of other data.

    A run files even an imported reply under its own request's key.
    """
    store, shelf = locked.store, locked.store.contents.current("calls")
    for key, reply in dict.fromkeys((step.key, step.reply) for step in locked_steps(locked)):
        named = [each for each in shelf.entries(key_bytes(key)) if digest(each.value) == reply]
        if not named:
            raise Damage(f"{store.root}: a locked reply is missing. Run `reread verify`.")
        yield from named


def _used_images(locked: Locked) -> Iterator[Entry]:
    drawn = (image for each in locked_drawings(locked) for image in (each.source, each.pixels))
    for image in dict.fromkeys(drawn):
        if png := locked.store.png(image):
            yield image_entry(image, png)


def _add(store: Store, files: dict[str, bytes]) -> None:
    write_files(store.root, files)
    update_checksums(store.root, {name: digest(data) for name, data in files.items()})
