"""Opens compressed bytes as a stream, whichever of the usual formats they are in."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from typing import IO, Any

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}

# zipfile raises RuntimeError for an encrypted member, and gzip and bz2 raise OSError.
UNPACK_ERRORS = (
    EOFError,
    OSError,
    RuntimeError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)
