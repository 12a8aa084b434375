"""Whether a file is as long as its container says. Decoders stop quietly at a cut, and frame counts often lie."""

import os
from pathlib import Path
from typing import BinaryIO


def is_cut_short(path: Path, format_name: str) -> bool:
    """True if an MP4, MOV, Matroska, WebM, AVI, WebP or GIF file lacks its end."""
    with path.open("rb") as file:
        length = os.fstat(file.fileno()).st_size
        match format_name.split(",")[0]:
            case "mov":
                return _boxes_end(file, length) > length
            case "matroska":
                return _segment_end(file, length) > length
            case "avi" | "webp_anim":
                return _riffs_end(file, length) > length
            case "gif":
                file.seek(max(length - 1024, 0))
                return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
    return False


def _boxes_end(file: BinaryIO, length: int) -> int:
    position = 0
    while position + 8 <= length:
        file.seek(position)
        head = file.read(16)
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size
        if size < 8 or (position + size > length and head[4:8] not in (b"mdat", b"moov", b"moof")):
            break  # a box that runs to the end, or a camera's trailer
        position += size
    return position


def _segment_end(file: BinaryIO, length: int) -> int:
    position = 0
    for _ in ("header", "segment"):
        file.seek(min(position, length) + 4)
        first = file.read(1)
        width = 9 - int.from_bytes(first).bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(first + file.read(width - 1)) & unknown
        if size == unknown:  # written as a stream
            return 0
        position = file.tell() + size
    return position


def _riffs_end(file: BinaryIO, length: int) -> int:
    position = 0
    while position < length:
        file.seek(position)
        head = file.read(8)
        size = int.from_bytes(head[4:], "little")
        if head[:4] != b"RIFF" or size in (0, 0xFFFFFFFF):
            break
        position += 8 + size
    return position
