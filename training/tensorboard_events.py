"""Scalars in TensorBoard's file format. Its own writers are slow to import."""

import struct
from functools import cache


@cache
def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


def _checked(data: bytes) -> bytes:
    """With its masked CRC-32C after it."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _crc_of_byte((crc ^ byte) & 0xFF)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def event(time: float, step: int, scalars: dict[str, float]) -> bytes:
    """One record: an Event message that holds a Summary."""
    values = (_field(1, name.encode()) + struct.pack("<Bf", 0x15, x) for name, x in scalars.items())
    summary = b"".join(_field(1, value) for value in values)
    message = struct.pack("<BdB", 0x09, time, 0x10) + _varint(step) + _field(5, summary)
    return _checked(struct.pack("<Q", len(message))) + _checked(message)
