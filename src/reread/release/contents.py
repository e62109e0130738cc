"""Takes a file apart into the plain bytes that it holds, within limits."""

import io
import re
import string
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

import zstandard
lazy import polars as pl

from reread.models.wire.call import from_base64
from reread.store import png
from reread.store.canonical import digest
from reread.store.pack import MAGIC
from reread.unpack import DECOMPRESSORS, UNPACK_ERRORS

MAX_FILE_BYTES = 1 << 30
MAX_DEPTH = 6
# A file may unpack to this many bytes, and MAX_RATIO more for each of its own.
FREE_BYTES = 128 << 20
MAX_RATIO = 200
MEMBER_COST = 512
SHORTEST_BASE64 = 24
DAMAGED = "not scanned: damaged or encrypted"

_ZSTD = b"\x28\xb5\x2f\xfd"
_JPEG = b"\xff\xd8\xff"
_COMPRESSED = {
    re.compile(rb"\x1f\x8b\x08"): ".gz",
    re.compile(rb"BZh[1-9]1AY&SY"): ".bz2",
    re.compile(rb"\xfd7zXZ\0"): ".xz",
    re.compile(re.escape(_ZSTD) + rb"|[\x50-\x5f]\x2a\x4d\x18"): ".zst",
}
_UNSUPPORTED = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x04\x22\x4d\x18", b"PACK\0\0\0")
_LOG_CHECKSUM = re.compile(rb"^[0-9a-f]{8}(?=\t(?:calls|images|legacy)\t)", re.MULTILINE)
_BASE64_LETTERS = f"{string.ascii_letters}{string.digits}+/-_".encode()
# With every letter of either alphabet made 0, a search has a literal to look for.
_BASE64_AS_ZERO = bytes.maketrans(_BASE64_LETTERS, b"0" * len(_BASE64_LETTERS))
_BASE64_RUN = re.compile(b"0" * SHORTEST_BASE64 + b"+")


class Unscannable(Exception):
    """Why some bytes could not be read. It names nothing that they hold."""


class Piece(NamedTuple):
    names: tuple[str, ...]
    """The members that lead to it, outermost first."""
    data: bytes = b""
    finding: str | None = None
    """About the member as a whole."""


class Unpacker:
    """For one file: everything inside it draws on one allowance."""

    def __init__(self, size: int, image_digests: Collection[str] = ()) -> None:
        self._image_digests = image_digests
        self._allowance = min(FREE_BYTES + MAX_RATIO * size, 8 * MAX_FILE_BYTES)

    def pieces(self, data: bytes, names: tuple[str, ...] = (), depth: int = 0) -> Iterator[Piece]:
        if self._image_digests and digest(data) in self._image_digests:
            yield Piece(names, finding="copy of a gated image")
        opener = self._opener(data)
        if opener is None:
            yield Piece(names, plain := _plain(data))
            yield from self._in_base64(plain, (*names, "base64"), depth)
            return
        try:
            if depth >= MAX_DEPTH:
                raise Unscannable(f"nested deeper than the limit of {MAX_DEPTH}")
            for name, member in opener(data):
                self._spend(MEMBER_COST)
                yield from self.pieces(member, (*names, name) if name else names, depth + 1)
        except Unscannable as problem:
            yield Piece(names, finding=f"not scanned: {problem}")
        except (*UNPACK_ERRORS, tarfile.TarError, ValueError, struct.error):
            yield Piece(names, finding=DAMAGED)

    def _in_base64(self, text: bytes, names: tuple[str, ...], depth: int) -> Iterator[Piece]:
        """Digests and long words are base64 too, so only what decodes to a file or text counts."""
        for run in _BASE64_RUN.finditer(text.translate(_BASE64_AS_ZERO)):
            start, end = run.span()
            if (end - start) % 4 == 1:
                continue
            data = from_base64(text[start:end].decode())
            if data.startswith(_JPEG) or _is_text(data) or self._opener(data):
                # One line of wrapped base64 starts a file that is cut short.
                inner = self.pieces(data, names, depth + 1)
                yield from (piece for piece in inner if piece.finding != DAMAGED)

    def _opener(self, data: bytes) -> Callable[[bytes], Iterator[tuple[str, bytes]]] | None:
        for magic, suffix in _COMPRESSED.items():
            if magic.match(data):
                return partial(self._stream, suffix)
        if data[257:262] == b"ustar":
            return self._tar
        openers = {b"PK\3\4": self._zip, png.SIGNATURE: self._png, MAGIC: self._pack}
        if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
            return self._parquet
        if data.startswith(_UNSUPPORTED):
            return _unsupported
        return next((opener for magic, opener in openers.items() if data.startswith(magic)), None)

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise Unscannable(f"unpacks to more than the limit of {MAX_RATIO} times its size")

    def _read(self, stream: IO[bytes]) -> bytes:
        content = io.BytesIO()
        while chunk := stream.read(1 << 20):
            self._spend(content.write(chunk))
            check_size(content.tell())
        return content.getvalue()

    def _stream(self, suffix: str, data: bytes) -> Iterator[tuple[str, bytes]]:
        if suffix == ".gz" and data[3:4] == b"\x08":  # the header keeps the original's name
            yield data[10:266].partition(b"\0")[0].decode(errors="replace"), b""
        yield "", self._read(DECOMPRESSORS[suffix](io.BytesIO(data)))

    def _zip(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield "", archive.comment
            for member in archive.infolist():
                yield member.filename, self._read(archive.open(member))

    def _tar(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                stream = archive.extractfile(member) if member.isfile() else None
                link = member.linkname.encode(errors="replace")
                yield member.name, self._read(stream) if stream else link

    def _png(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        """Everything but the pixels."""
        for kind, body, end in png.chunks(data):
            if kind == b"IDAT":
                continue
            keyword, _, text = body.partition(b"\0")
            if kind == b"zTXt" or (kind == b"iTXt" and text[:1] == b"\1"):
                packed = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
                text = zlib.decompressobj().decompress(packed, max(self._allowance, 0) + 1)
                self._spend(len(text))
            if kind in (b"tEXt", b"zTXt", b"iTXt", b"eXIf"):
                yield "", b"%s: %s" % (keyword, text.replace(b"\0", b" "))
            elif kind == b"IEND":
                yield "", data[end:]
                return

    def _parquet(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        try:
            rows = pl.scan_parquet(data)
            self._spend(rows.select(pl.len()).collect().item() * len(rows.collect_schema()))
            text = io.BytesIO()
            for batch in rows.collect_batches(chunk_size=4096):
                for row in batch.iter_rows(named=True):
                    self._spend(text.write(f"{row}\n".encode(errors="replace")))
                    check_size(text.tell())
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            raise Unscannable("not a sound Parquet file") from None
        yield "", text.getvalue()

    def _pack(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        """Frame by frame and without the index, so that a renamed or damaged pack is read too."""
        decompressors = [zstandard.ZstdDecompressor()]
        records: list[bytes] = []
        unread = b""
        for number, part in enumerate(data.split(_ZSTD)[1:]):
            # A frame may hold the magic number by chance, and so come in two parts.
            record = self._frame(_ZSTD + part, decompressors)
            if record is None and unread:
                record, unread = self._frame(unread + _ZSTD + part, decompressors), b""
                if record is None:
                    yield "records", b"\n".join(records)
                    raise Unscannable("a damaged pack")
            elif record is None:
                unread = _ZSTD + part
                continue
            if number < 2 and not record.startswith((b"{", png.SIGNATURE)):
                dictionary = zstandard.ZstdCompressionDict(record)
                decompressors.append(zstandard.ZstdDecompressor(dict_data=dictionary))
                yield "dictionary", record
            elif record.startswith(png.SIGNATURE):
                yield "image", record
            else:
                records.append(record)
        yield "records", b"\n".join(records)
        if unread:
            raise Unscannable("a damaged pack")

    def _frame(self, frame: bytes, decompressors: list[zstandard.ZstdDecompressor]) -> bytes | None:
        with suppress(zstandard.ZstdError):
            size = max(zstandard.frame_content_size(frame), 0)
            check_size(size)
            self._spend(size)
        for position, decompressor in enumerate(decompressors):
            with suppress(zstandard.ZstdError):
                record = decompressor.decompress(frame)
                decompressors.insert(0, decompressors.pop(position))
                return record
        return None


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Unscannable(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")


def _unsupported(data: bytes) -> Iterator[tuple[str, bytes]]:
    raise Unscannable("compressed in a format that is not read")


def _is_text(data: bytes) -> bool:
    return "\ufffd" not in data.decode(errors="replace") and b"\0" not in data


def _plain(data: bytes) -> bytes:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # as PowerShell's > writes text
        return data.decode("utf-16", errors="replace").encode()
    # The checksum that starts each line of a store's log may be all digits.
    return _LOG_CHECKSUM.sub(b"", data) if _LOG_CHECKSUM.match(data) else data
