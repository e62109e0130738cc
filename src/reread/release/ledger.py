"""The secret behind each public release, and how it was made. It lives in the gated store."""

import hmac
import secrets
from pathlib import Path

from msgspec import Struct

from reread.errors import Damage
from reread.store.canonical import canonical_json, digest
from reread.store.checksums import read_checksums, update_checksums
from reread.store.files import inside, write_atomically
from reread.store.locks import store_lock
from reread.store.store import Store
from reread.study.lock import decode_stored

LEDGER = "releases/ledger.json"
LABEL_LENGTH = 12
PSEUDONYM_LENGTH = 20


class Choices(Struct, frozen=True):
    """What the owner asked of a public release."""

    patients: bool = False
    columns: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    tables_only: bool = False


class Recipe(Struct, frozen=True):
    secret: str
    material: str
    choices: Choices

    @classmethod
    def fresh(cls, material: str, choices: Choices) -> "Recipe":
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
    listed = read_checksums(store.root).get(LEDGER) if store.root.exists() else None
    if listed is None:
        return []
    path = inside(store.root, LEDGER)
    if not path.is_file() or digest(data := path.read_bytes()) != listed:
        raise Damage(f"{path}: is missing or was changed. Run `reread verify`.")
    entries: list[Entry] = decode_stored(data, list[Entry], str(path))
    return [entry for entry in entries if material in (None, entry.recipe.material)]


def record(store: Store, entry: Entry) -> Path:
    store.prepare()
    with store_lock(store.root):
        others = [each for each in read_ledger(store) if each.recipe != entry.recipe]
        data = canonical_json([*others, entry]) + b"\n"
        write_atomically(path := inside(store.root, LEDGER), data)
        update_checksums(store.root, {LEDGER: digest(data)})
    return path
