"""A file's bytes and text, and how much a small file may grow to as it is read."""

from __future__ import annotations

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pandas.io.common import get_handle

from .choices import PACKED

_GROWTH = 400  # most tables pack 5 to 40 times, and one that is nearly all zeros a few hundred
_BYTES_OF_ANY_FILE = 16_000_000
_CELLS_OF_ANY_FILE = 5_000_000
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_ODD_ARCHIVE = (ValueError, RuntimeError, AssertionError)  # several members, a password, a folder


def most_bytes(file_size: int) -> int:
    return max(_BYTES_OF_ANY_FILE, _GROWTH * file_size)


def most_cells(file_size: int, per_byte: int) -> int:
    return max(_CELLS_OF_ANY_FILE, per_byte * file_size)


def unpacked_suffix(path: Path) -> str:
    """The ending that gives the format: .csv for a.CSV.tar.gz."""
    return next((suffix for suffix in map(str.lower, reversed(path.suffixes)) if suffix not in PACKED), "")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if path.suffix.lower() == ".zst":  # pandas would need another package
        with pa.input_stream(path, compression="zstd") as stream:
            yield stream
    else:
        with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as file:
            yield file.handle


def read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise ValueError(f"There is no file {str(path)!r}.")
    if path.is_dir():
        raise ValueError(f"{str(path)!r} is a folder. Name a file in it.")
    if path.suffix.lower() in (".7z", ".rar", ".tgz", ".lz4", ".lzma", ".br", ".z"):
        raise ValueError(f"{path.suffix} files are not read. Unpack {path.name}, or use one of {', '.join(PACKED)}.")
    if path.suffix.lower() not in PACKED:
        return path.read_bytes()
    content, limit = io.BytesIO(), most_bytes(path.stat().st_size)
    try:
        with _opened(path) as file:
            while content.tell() <= limit and (chunk := file.read(2**20)):
                content.write(chunk)
    except _DAMAGE + _ODD_ARCHIVE as error:
        raise ValueError(
            f"{path.name} cannot be read ({' '.join(str(error).split())}). Check that it is whole, rightly named, and "
            "holds one file, or unpack it first."
        ) from error
    if content.tell() > limit:
        raise ValueError(
            f"{path.name} unpacks to more than {limit:,} bytes, the limit for a file of its size. If it is meant to, "
            "unpack it first."
        )
    return content.getvalue()


def read_text(path: Path, encoding: str) -> str:
    """With its line ends as they are."""
    try:
        text = read_bytes(path).decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} is not {encoding} text. Name its encoding with --encoding: files from Windows are often "
            "cp1252 or utf-16. For Parquet or xlsx, use --format. If it is compressed, give it that ending."
        ) from error
    if (nul := text.find("\0")) >= 0:  # pandas would cut the cell short there
        line = text.count("\n", 0, nul) + 1
        raise ValueError(f"{path.name} has a NUL on line {line}. Remove it, or try --encoding utf-16-le or --format.")
    return text.lstrip("\ufeff").removesuffix("\x1a")


def with_plain_line_ends(text: str) -> str:
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
