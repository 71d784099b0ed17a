"""The files inside zip and tar archives. Each is read as a stream, and its name is only a label."""

import io
import stat
import tarfile
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.text.pieces import PEEK_BYTES, READ_BYTES
from wordgauss.text.readers.lines import decompressed, suffixes_of
from wordgauss.text.readers.source import Source

MAX_MEMBERS = 10**6  # of one archive
MAX_NESTING = 3
MAX_EXPANSION, FREE_BYTES = 200, 2**26  # text packs to a third or a tenth
MAX_TAR_HEADER = 2**16  # a long name, or extended attributes
_MAX_ZIP_DIRECTORY = 2**27  # bytes
_MAX_TAR_PADDING = 2**24
_ENCRYPTED = 1


class _Member(NamedTuple):
    name: str
    chunks: Iterator[bytes] | None  # a link or a device has none


class Allowance:
    """How much more one file of the corpus may expand to, with all the archives inside it."""

    def __init__(self, path: str, size: int) -> None:
        self._path, self._left = path, FREE_BYTES + MAX_EXPANSION * size

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise WordgaussError(
                f"{self._path} expands to more than {MAX_EXPANSION} times its size; "
                "if you trust it, unpack it"
            )

    def unpacked(self, packed: Iterator[bytes], compression: str) -> Iterator[bytes]:
        """A compressed member states no size. It is unpacked ahead, so a bomb is refused unread."""
        own, ahead, held = Allowance(self._path, 0), deque[bytes](), 0

        def earning(chunk: bytes) -> bytes:
            own._left += MAX_EXPANSION * len(chunk)
            return chunk

        for chunk in decompressed(map(earning, packed), compression):
            self.spend(len(chunk))
            own.spend(len(chunk))
            ahead.append(chunk)
            held += len(chunk)
            while held > 2 * FREE_BYTES:
                held -= len(ahead[0])
                yield ahead.popleft()
        yield from ahead


def _check_count(members: int) -> None:
    if members > MAX_MEMBERS:
        raise ValueError(f"it has more than {MAX_MEMBERS:,} members; unpack it, or split it")


class _ZipBytes(io.RawIOBase):
    """A file as zipfile asks for it, read ahead: on an object store, every read is a request."""

    def __init__(self, file: pa.NativeFile) -> None:
        self._file, self._position, self._start, self._held = file, 0, 0, b""

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._file.size())[whence]
        if position < 0:
            raise OSError("it is not a zip archive, or is damaged")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        start, left = self._position, max(self._file.size() - self._position, 0)
        size = left if size < 0 else min(size, left)
        if size > _MAX_ZIP_DIRECTORY:  # zipfile lists it whole, before it can be counted
            raise ValueError(f"its list of members is longer than {_MAX_ZIP_DIRECTORY:,} bytes")
        if size and not self._start <= start <= self._start + len(self._held) - size:
            self._start = start
            self._held = self._file.read_at(min(max(size, READ_BYTES), left), start)
        self._position += size
        return self._held[start - self._start : self._position - self._start]


@contextmanager
def _zip(source: Source) -> Iterator[tuple[zipfile.ZipFile, int]]:
    with source.seekable() as file:
        # zipfile has no public way to the count, short of listing every member.
        if end := zipfile._EndRecData(packed := _ZipBytes(file)):  # type: ignore[attr-defined]
            _check_count(end[zipfile._ECD_ENTRIES_TOTAL])  # type: ignore[attr-defined]
        with zipfile.ZipFile(packed) as archive:
            yield archive, file.size()


def _zip_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.flag_bits & _ENCRYPTED:
        raise ValueError("it is encrypted; unpack it")
    # zipfile unpacks at once all that it reads of bzip2 or LZMA, and 64 bytes can hold 90 MB.
    step = PEEK_BYTES if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) else 64
    with archive.open(member) as stream:
        stream.MIN_READ_SIZE = step  # type: ignore[attr-defined]
        yield from iter(partial(stream.read, step), b"")


def _zip_members(source: Source, allowance: Allowance) -> Iterator[_Member]:
    """A piece holds the members that start in it."""
    with _zip(source) as (archive, size):
        members = archive.infolist()
        _check_count(len(members))
        allowance.spend(sum(member.file_size for member in members))  # zipfile reads no more
        for member in sorted(members, key=lambda member: member.header_offset):
            if not 0 <= member.header_offset < size:
                raise ValueError("its list of members is damaged")
            if source.owns(member.header_offset, size) and not member.filename.endswith("/"):
                is_link = stat.S_ISLNK(member.external_attr >> 16)
                yield _Member(member.filename, None if is_link else _zip_chunks(archive, member))


def largest_zip_member(source: Source) -> int:
    with _zip(source) as (archive, _):
        return max((member.compress_size for member in archive.infolist()), default=0)


class _TarHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the archive's end, and reads a name of any length."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        before = archive.members[-1:]  # type: ignore[attr-defined]
        if archive.offset > _MAX_TAR_PADDING + sum(last.offset_data + last.size for last in before):
            raise ValueError(f"it has more than {_MAX_TAR_PADDING:,} bytes of padding")
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError):  # type: ignore[attr-defined]
            raise ValueError("it is not a tar archive, or is damaged") from None

    def _proc_member(self, archive: tarfile.TarFile) -> Any:  # tarfile's hook for subclasses
        if self.size < 0 or (self.type in b"LKxXg" and self.size > MAX_TAR_HEADER):
            raise ValueError(f"a member's header is longer than {MAX_TAR_HEADER:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


def _chunks(stream: IO[bytes] | None) -> Iterator[bytes] | None:
    return stream and iter(partial(stream.read, PEEK_BYTES), b"")


def _tar_members(source: Source, allowance: Allowance) -> Iterator[_Member]:
    if not source.is_first:
        return
    with tarfile.open(
        fileobj=source.to_the_end(), mode="r|", tarinfo=_TarHeader, ignore_zeros=True
    ) as archive:
        end = 0
        for count, member in enumerate(iter(archive.next, None), 1):
            _check_count(count)
            allowance.spend(max(archive.offset - end, member.size))  # a sparse file's is larger
            end = archive.offset
            del archive.members[:-1]  # type: ignore[attr-defined]
            if not member.isdir():
                stream = archive.extractfile(member) if member.isfile() else None
                yield _Member(member.name, _chunks(stream))
        if archive.offset == end:
            raise EOFError("it ends early")


def is_archive(source: Source) -> bool:
    """OpenWebText, for one, holds tar archives that are not named so."""
    suffix = suffixes_of(source.name)[0]
    if suffix in ("zip", "tar"):
        return True
    return not suffix and source.head[257:265] in (b"ustar\x0000", b"ustar  \0")


def members(source: Source, allowance: Allowance, depth: int) -> Iterator[Source]:
    """`depth` is how many archives this one lies in."""
    if depth >= MAX_NESTING:
        raise WordgaussError(f"{source.path}: archives are nested more than {MAX_NESTING} deep")
    listed = _zip_members if suffixes_of(source.name)[0] == "zip" else _tar_members
    tally = source.findings.tally
    for name, chunks in listed(source, allowance):
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if any(part.startswith(".") or part == "__MACOSX" for part in parts):
            tally["hidden_files"] += 1
        elif chunks is None:
            tally["archive_links"] += 1
        elif not name.endswith("\\"):  # a folder, as PowerShell writes it
            label = "/".join(parts).encode(errors="replace").decode()
            label = label if label.isprintable() else repr(label)[1:-1]
            if compression := suffixes_of(label.rpartition("/")[2])[1]:
                chunks = allowance.unpacked(chunks, compression)
            yield Source(f"{source.path}/{label}", chunks, source.settings, source.findings)
