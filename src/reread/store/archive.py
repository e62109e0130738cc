"""An archive: a public store, and perhaps a gated one inside it."""

from functools import cached_property, lru_cache
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from reread.errors import BadInput, Conflict, Damage, Miss
from reread.paths import exists, names_in
from reread.store.canonical import call_identity, canonical_json
from reread.store.checksums import CHECKSUMS, DESCRIPTION, read_checksums
from reread.store.conflicts import distinct
from reread.store.contents import CACHE
from reread.store.description import read_description, write_description
from reread.store.files import inside, unlinked, write_atomically
from reread.store.pack import PACK_NAME
from reread.store.records import Reply, Request, user_message
from reread.store.store import Store

GATED = "gated"
RELEASES = "releases/"
"""In the gated store: the secrets of public releases."""
FOLDERS = (CACHE, "manifests", "replay", "vendor")

_quote = msgspec.json.Encoder().encode
_decode_reply = msgspec.json.Decoder(Reply).decode


class Archive:
    """Opening and reading one writes nothing, and runs nothing that it holds."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.root = Path(path).absolute()  # A later chdir must not turn hits into misses.
        if not is_archive(self.root):
            raise BadInput(
                f"{self.root} is not an archive. Name one with `reread -C DIR`, "
                "or make one with `reread init DIR`."
            )
        self.public = Store(self.root)

    @cached_property
    def gated(self) -> Store:
        return Store(unlinked(self.root, GATED), gated=True)

    @property
    def stores(self) -> list[Store]:
        """The public store, and the gated one if there is one."""
        return [self.public, self.gated] if exists(self.gated.root) else [self.public]

    def store_for(self, gated: bool | None) -> Store:
        """Where data goes. None asks for the archive's standing answer."""
        if gated is None and not read_description(self.root, read_checksums(self.root)).public:
            raise BadInput(
                "say whether this data is --public or --gated (restricted, and so kept under "
                "gated/, out of git). `reread init --public` gives an archive a standing answer."
            )
        return self.gated if gated else self.public

    def lookup(
        self,
        model: str,
        prompt: str,
        temperature: float | None = 0,
        draw: int = 0,
        *,
        image: str | None = None,
        deployment: str | None = None,
        **settings: Any,
    ) -> Reply:
        """The recorded reply to a prompt, from either store. `image` is a pixel digest.

        A temperature of None finds a call that set none. Raises Miss, Damage or Conflict.
        """
        if not (image or deployment or settings or temperature is None):
            reply = self._only_reply(model, prompt, temperature, draw)
            if reply is not None:
                return reply
        # msgspec cannot write numpy's numbers.
        draw = int(draw)
        if temperature is not None:
            settings["temperature"] = float(temperature)
        request = Request(model, [user_message(prompt, image)], settings, deployment)
        key = sha256(call_identity(request, draw)).hexdigest()
        replies = distinct([reply for store in self.stores for reply in store.replies(key)])
        replies = replies or distinct(
            [reply for store in self.stores for reply in store.legacy_replies(request, draw)]
        )
        if len(replies) == 1:
            return replies[0]
        asked = f"this prompt from {model} (temperature {temperature}, draw {draw})"
        if replies:
            raise Conflict(f"{self.root} holds {len(replies)} different replies to {asked}")
        raise Miss(f"{self.root} holds no reply to {asked}")

    def _only_reply(self, model: str, prompt: str, temperature: float, draw: int) -> Reply | None:
        """The usual lookup, several times quicker. None leaves the case to the general one."""
        try:
            before, after = _around_prompt(model, temperature, draw)
            key = sha256(before + _quote(prompt) + after).digest()
            values = self.public.contents.shelves["calls"].values(key)
            gated = self.gated.contents.shelves["calls"]
            if gated.all_sources or gated.damage:
                values += gated.values(key)
            return _decode_reply(values[0]) if len(values) == 1 else None
        except Damage, TypeError, UnicodeEncodeError, msgspec.DecodeError:
            return None


@lru_cache(maxsize=1024, typed=True)
def _around_prompt(model: str, temperature: float, draw: int) -> tuple[bytes, bytes]:
    request = Request(model, [user_message("")], {"temperature": temperature})
    before, _, after = call_identity(request, draw).partition(canonical_json(""))
    return before, after


def is_archive(root: Path) -> bool:
    """Any one sign is enough, so that a lost manifest reads as damage."""
    return (
        exists(root / DESCRIPTION)
        or exists(root / CHECKSUMS)
        or any(map(PACK_NAME.fullmatch, names_in(root / CACHE)))
    )


def create_archive(path: Path, public: bool) -> Archive:
    """Makes an empty archive, or sets the standing answer of one that is there."""
    for folder in FOLDERS:
        inside(path, folder).mkdir(parents=True, exist_ok=True)
    _keep_line_ends(inside(path, ".gitattributes"))
    write_description(path, public)
    return Archive(path)


def _keep_line_ends(attributes: Path) -> None:
    """Git's line-end conversion would change checksummed bytes."""
    comment = b"# These files are checksummed, so git must not convert their line ends.\n"
    if not exists(attributes):
        write_atomically(attributes, comment + b"* -text\n*.pack binary\n")
    elif comment.strip() not in (theirs := attributes.read_bytes()):
        ours = "".join(f"/{folder}/** -text\n" for folder in FOLDERS).encode()
        write_atomically(attributes, theirs + b"\n" + comment + ours)
