"""The secret behind each public release, and how it was made. It lives in the gated store."""

import hmac
import secrets
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from reread.store.archive import RELEASES
from reread.store.canonical import canonical_json, digest
from reread.store.checksums import read_checksums, update_checksums
from reread.store.files import inside, write_atomically
from reread.store.locks import store_lock
from reread.store.store import Store
from reread.study.lock import checked_file, decode_stored, read_document

LEDGER = f"{RELEASES}ledger-"
"""Each version has a name of its own, so that one write of the checksum list puts it in force."""
LABEL_LENGTH = 12
PSEUDONYM_LENGTH = 20


class Choices(Struct, frozen=True):
    """What the owner asked of a public release."""

    patients: bool = False
    columns: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    tables_only: bool = False


class Recipe(Struct, frozen=True):
    secret: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    material: str
    choices: Choices

    @classmethod
    def fresh(cls, material: str, choices: Choices) -> Recipe:
        return cls(secrets.token_hex(32), material, choices)

    @property
    def commitment(self) -> str:
        """Public. It ties a release to its gated material, and cannot be guessed from the data."""
        return digest(canonical_json(self))

    @property
    def label(self) -> str:
        return f"r{self.commitment[:LABEL_LENGTH]}"

    def pseudonym(self, kind: str, real: str) -> str:
        keyed = hmac.digest(bytes.fromhex(self.secret), canonical_json([kind, real]), "sha256")
        return f"{kind[0]}{keyed.hex()[:PSEUDONYM_LENGTH]}"


class Entry(Struct, frozen=True):
    recipe: Recipe
    built: str | None = None
    """The digest of the public bag's tag manifest. None until that bag is built."""


def read_ledger(store: Store, material: str | None = None) -> list[Entry]:
    """Oldest first."""
    entries: list[Entry] = []
    for name, listed in _listed(store).items():
        path = checked_file(store.root, name, listed)
        entries += decode_stored(read_document(path), list[Entry], str(path))
    return [entry for entry in entries if material in (None, entry.recipe.material)]


def record(store: Store, entry: Entry) -> Path:
    store.prepare()
    with store_lock(store.root):
        others = [each for each in read_ledger(store) if each.recipe != entry.recipe]
        data = canonical_json([*others, entry]) + b"\n"
        name = f"{LEDGER}{digest(data)[:LABEL_LENGTH]}.json"
        earlier = _listed(store).keys() - {name}
        write_atomically(path := inside(store.root, name), data)
        update_checksums(store.root, {name: digest(data)}, removed=earlier)
        for each in earlier:
            inside(store.root, each).unlink()
    return path.parent


def copy_secrets(source: Store, target: Store) -> None:
    """Without its secret, a merged study's public release could not be built again."""
    held = {entry.recipe: entry.built for entry in read_ledger(target)}
    for entry in read_ledger(source):
        if entry.recipe not in held or (entry.built and not held[entry.recipe]):
            record(target, entry)


def _listed(store: Store) -> dict[str, str]:
    listed = read_checksums(store.root)
    return {name: found for name, found in listed.items() if name.startswith(LEDGER)}
