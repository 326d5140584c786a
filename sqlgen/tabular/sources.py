"""Opening a data file, whatever its format, encoding or compression."""

import csv
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa

from sqlgen.errors import InputError, option
from sqlgen.files import StrPath, decode
from sqlgen.model import ColumnType
from sqlgen.tabular.delimited import DelimitedFile
from sqlgen.tabular.parquet import ParquetFile
from sqlgen.tabular.sheets import StoredNumber, read_sheet, refuse_sheet

DataFile = DelimitedFile | ParquetFile

#: In data, a formula that failed is a missing value.
_FORMULA_ERRORS = frozenset("#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL!".split())
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@contextmanager
def open_data(
    path: StrPath, wanted: Mapping[str, ColumnType], sheet: str | None, decimal: str | None
) -> Iterator[DataFile]:
    """All but Parquet and UTF-8 text on disk is first copied, as one of those, to a temporary folder."""
    source = "standard input" if os.fspath(path) == "-" else os.fspath(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal', decimal)}: the decimal mark is a point or a comma.")
    with TemporaryDirectory(prefix="sqlgen-") as folder:
        try:
            file, copy = _on_disk(path, Path(folder, "bytes")), Path(folder, "text")
            with file.open("rb") as stream:
                signature = stream.read(5)
            if signature.startswith(_WORKBOOK_SIGNATURES):
                yield DelimitedFile(_as_csv(read_sheet(file, sheet, source), copy, decimal), wanted, source, decimal)
                return
            refuse_sheet(sheet, source)
            if signature.startswith(b"PAR1") and not signature[4:].decode("latin_1").isprintable():
                yield ParquetFile(file, source, decimal)
            else:
                yield DelimitedFile(_as_utf_8(file, copy, source), wanted, source, decimal)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
            raise InputError(f"{source}: {reason}. Check the path and the file.") from None
        except MemoryError:  # Arrow's is among its other errors, and is no fault of the file
            raise
        except (pa.ArrowException, UnicodeError, csv.Error) as error:
            reason = str(error).splitlines()[0][:200].rstrip(".")
            raise InputError(f"{source}: cannot be read ({reason}). Save it again as UTF-8 CSV.") from None


def _on_disk(path: StrPath, copy: Path) -> Path:
    file = Path(path)
    opening: AbstractContextManager[BinaryIO]
    if os.fspath(path) == "-":
        opening = nullcontext(sys.stdin.buffer)
    elif file.suffix.lower() in _COMPRESSIONS:
        opening = pa.input_stream(os.fspath(path), _COMPRESSIONS[file.suffix.lower()])
    elif file.is_file():
        return file
    else:
        opening = file.open("rb")
    with opening as stream, copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return copy


def _as_csv(rows: Iterable[list[str]], copy: Path, decimal: str | None) -> Path:
    """A stated decimal mark is that of a sheet's text, so the numbers that it stores are written to match."""

    def written(cell: str) -> str:
        if isinstance(cell, StoredNumber):
            return cell.replace(".", decimal or ".")
        return "" if cell in _FORMULA_ERRORS else cell

    with copy.open("w", encoding="utf_8", newline="") as text:
        text.write("sep=,\n")
        lines = (list(map(written, row)) for row in rows)
        csv.writer(text).writerows(line if any(line) else [] for line in lines)
    return copy


def _as_utf_8(file: Path, copy: Path, source: str) -> Path:
    if (encoding := decode(_telling_bytes(file), source).encoding) == "utf_8":
        return file
    with file.open(encoding=encoding, newline="") as text, copy.open("w", encoding="utf_8", newline="") as out:
        shutil.copyfileobj(text, out)
    return copy


def _telling_bytes(file: Path) -> bytes:
    """The first stretch that is not ASCII, which may lie deep in the file. It ends between two characters."""
    with file.open("rb") as stream:
        while (block := stream.read(2**18)) and block.isascii():
            pass
        pieces = [block]
        while not pieces[-1][-2:].isascii():
            pieces.append(stream.read(2))
    return b"".join(pieces)
