"""A real core as bytes that a test can find by address, overwrite in place, and put back."""

import mmap
import struct
from collections import namedtuple

from harness.program import Program

PT_LOAD, PT_NOTE = 1, 4
NT_PRSTATUS = 1
SEGMENT = struct.Struct("<IIQQQQQQ")
# In an x86-64 NT_PRSTATUS note.
TID, FIRST_REGISTER, REGISTER_COUNT, RDI, RSP = 32, 112, 27, 14, 19

Segment = namedtuple("Segment", "type flags offset address physical file_size memory_size align")
Note = namedtuple("Note", "header type content size")


def start_scene(interpreter):
    """One malloc arena keeps its core small."""
    return Program.python(interpreter, "damage/scene.py", env={"MALLOC_ARENA_MAX": "1"})


class CoreImage:
    def __init__(self, path):
        self.path = path
        with open(path, "r+b") as file:
            self.bytes = mmap.mmap(file.fileno(), 0)
        (self.table,) = struct.unpack_from("<Q", self.bytes, 32)
        (count,) = struct.unpack_from("<H", self.bytes, 56)
        table = self.bytes[self.table : self.table + count * SEGMENT.size]
        self.segments = [Segment(*fields) for fields in SEGMENT.iter_unpack(table)]
        self.loads = [segment for segment in self.segments if segment.type == PT_LOAD]
        self.notes = list(self._read_notes())
        self._originals = []

    def _read_notes(self):
        (segment,) = [segment for segment in self.segments if segment.type == PT_NOTE]
        at = segment.offset
        while at < segment.offset + segment.file_size:
            name_size, size, kind = struct.unpack_from("<III", self.bytes, at)
            content = at + 12 + (name_size + 3) // 4 * 4
            yield Note(at, kind, content, size)
            at = content + (size + 3) // 4 * 4

    def register_sets(self):
        """Where in the file each thread's registers start."""
        return [note.content + FIRST_REGISTER for note in self.notes if note.type == NT_PRSTATUS]

    def tids(self):
        return [
            struct.unpack_from("<i", self.bytes, at - FIRST_REGISTER + TID)[0] for at in self.register_sets()
        ]

    def register_of_each_thread(self, index):
        return [struct.unpack_from("<Q", self.bytes, at + 8 * index)[0] for at in self.register_sets()]

    def segment_at(self, address):
        """None for what was not dumped."""
        return next((each for each in self.loads if 0 <= address - each.address < each.file_size), None)

    def offset_of(self, address):
        segment = self.segment_at(address)
        return segment and segment.offset + address - segment.address

    def word(self, address):
        """0 for what was not dumped."""
        at = self.offset_of(address)
        return int.from_bytes(self.bytes[at : at + 8], "little") if at else 0

    def patch(self, offset, value, size=8):
        """`value` is cut to `size` bytes."""
        old = self.bytes[offset : offset + size]
        self._originals.append((offset, old))
        self.bytes[offset : offset + len(old)] = (value % (1 << 8 * size)).to_bytes(size, "little")[
            : len(old)
        ]

    def put(self, address, value, size=8):
        if offset := self.offset_of(address):
            self.patch(offset, value, size)

    def restore(self):
        while self._originals:
            offset, old = self._originals.pop()
            self.bytes[offset : offset + len(old)] = old
