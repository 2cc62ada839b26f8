"""Counts the kernels that have a stack frame, in a cubin or among the cubins in a library."""

import lzma
import re
import struct
import sys
from pathlib import Path

XZ_HEADER = b"\xfd7zXZ\0\0\0\xff\x12\xd9\x41"  # Of a stream without checksums.
FRAME_SIZE = 0x11  # The attribute EIATTR_FRAME_SIZE, in the section .nv.info.


def cubins_in(library):
    for magic in re.finditer(XZ_HEADER, library):
        image = lzma.LZMADecompressor().decompress(memoryview(library)[magic.start() :])
        if image.startswith(b"\x7fELF"):
            yield image


def frame_sizes(cubin):
    (table,) = struct.unpack_from("Q", cubin, 40)
    count, names = struct.unpack_from("2H", cubin, 60)
    sections = [struct.unpack_from("I20x2Q", cubin, table + 64 * i) for i in range(count)]
    for name, start, size in sections:
        if cubin.startswith(b".nv.info\0", sections[names][1] + name):
            records = struct.iter_unpack("xB6xI", cubin[start : start + size])
            yield from (value for attribute, value in records if attribute == FRAME_SIZE)


path = Path(sys.argv[1])
cubins = [path.read_bytes()] if path.suffix == ".cubin" else cubins_in(path.read_bytes())
sizes = [size for cubin in cubins for size in frame_sizes(cubin)]
print(f"{sum(map(bool, sizes))} of {len(sizes)} kernels use local memory")
