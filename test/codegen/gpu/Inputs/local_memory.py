"""Counts the kernels that have a stack frame, in a cubin or among the cubins in a library."""

import ctypes
import re
import struct
import sys
from pathlib import Path

MAGIC = b"\x28\xb5\x2f\xfd"  # It starts each frame of Zstandard.
FRAME_SIZE = 0x11  # The attribute EIATTR_FRAME_SIZE, in the section .nv.info.
zstd = ctypes.CDLL("libzstd.so.1")
for function in (zstd.ZSTD_findFrameCompressedSize, zstd.ZSTD_decompress):
    function.restype = ctypes.c_ssize_t


def cubins_in(library):
    room = ctypes.create_string_buffer(2**25)
    for magic in re.finditer(re.escape(MAGIC), library):
        frame = library[magic.start() : magic.start() + 2**22]
        size = max(zstd.ZSTD_findFrameCompressedSize(frame, len(frame)), 0)
        length = zstd.ZSTD_decompress(room, len(room), frame, size)
        if length > 0 and room[:4] == b"\x7fELF":
            yield room[:length]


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
