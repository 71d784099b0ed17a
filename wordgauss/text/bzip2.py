"""Read a bzip2 file from any byte on, so that many tasks can share one.

bzip2 packs blocks of up to 900 kB apart from each other. Each starts with a 48-bit mark, at any
bit, and another mark ends a stream. A block is cut out and given to `bz2` as a stream of its own.
"""

import bz2
import re
from collections.abc import Iterable, Iterator

_BLOCK, _END, _MARK_BITS, _CHECKSUM_BITS = 0x314159265359, 0x177245385090, 48, 32
_LARGEST_BLOCK = 2**22  # bytes, packed
_STEP = 2**18
# The five whole bytes that a mark fills, for each bit at which it can start.
_SIGNS = [
    (mark, shift, (mark << 8 - shift).to_bytes(7)[1:6])
    for mark in (_BLOCK, _END)
    for shift in range(8)
]
_PADDING = rb"[\0\r\n]*"


def _bits(data: bytes, start: int, stop: int) -> int:
    return (int.from_bytes(data[start // 8 : -(-stop // 8)]) >> -stop % 8) & (1 << stop - start) - 1


def _marks(data: bytes, start: int) -> Iterator[tuple[int, int]]:
    """The bit and kind of each mark that starts in the bytes from `start` to the seventh last."""
    for mark, shift, sign in _SIGNS:
        at = start
        while (at := data.find(sign, at + 1, len(data) - 1)) > 0:
            bit = 8 * (at - 1) + shift
            if _bits(data, bit, bit + _MARK_BITS) == mark:
                yield bit, mark


def _unpacked(data: bytes, start: int, stop: int) -> bytes | None:
    checksum = _bits(data, start + _MARK_BITS, start + _MARK_BITS + _CHECKSUM_BITS)
    stream = (_bits(data, start, stop) << _MARK_BITS | _END) << _CHECKSUM_BITS | checksum
    length = stop - start + _MARK_BITS + _CHECKSUM_BITS
    try:
        return bz2.decompress(b"BZh9" + (stream << -length % 8).to_bytes(-(-length // 8)))
    except (OSError, ValueError):
        return None


def blocks(reads: Iterable[bytes], position: int = 0) -> Iterator[tuple[int, bytes]]:
    """Where each block starts, and its content. `reads` are the file's bytes from `position` on."""
    data, start, may_be_chance = b"", 0, True
    inside = None if position else _END  # what `data` holds from the bit `start` on
    for part in (read[at : at + _STEP] for read in reads for at in range(0, len(read), _STEP)):
        searched, data = max(len(data) - 6, 0), data + part
        for bit, mark in sorted(_marks(data, searched)):
            if inside == _BLOCK:
                if (content := _unpacked(data, start, bit)) is None:
                    if not may_be_chance:
                        raise OSError("a bzip2 block is damaged")
                    may_be_chance = False  # packed bits spell a mark once in 17 terabytes
                    continue
                yield position + start // 8, content
            elif inside == _END:
                between = data[-(-start // 8) : bit // 8]
                if not re.fullmatch(_PADDING + b"BZh[1-9]", between):
                    raise OSError("a bzip2 stream's header is damaged")
            inside, may_be_chance = mark, True
            start = bit + (_MARK_BITS + _CHECKSUM_BITS) * (mark == _END)
        done = max(min(start // 8, len(data) - 6), 0)
        data, start, position = data[done:], start - 8 * done, position + done
        if len(data) > _LARGEST_BLOCK:
            raise OSError("it is not bzip2, or is damaged")
    if inside == _BLOCK or start > 8 * len(data):
        raise EOFError("the file is damaged, or ends inside a compressed stream")
    if inside == _END and not re.fullmatch(_PADDING, data[-(-start // 8) :]):
        raise OSError("it is not bzip2, or is damaged")
