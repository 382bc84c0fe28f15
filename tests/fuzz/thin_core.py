"""Cuts a real core down to the parts that unknot reads, so that a fuzzer's changes land where they matter."""

import struct

from damage.core_image import PT_LOAD, PT_NOTE, RDI, RSP, SEGMENT

# As in python_image.h.
IMAGE_HEADER, CELL = 32, 32
STACK_BYTES, HEADER_BYTES, RED_ZONE, PAGE = 12 * 1024, 1024, 128, 4096
# Registers beyond the general ones fill most of the notes.
NT_FPREGSET, NT_X86_XSTATE, NT_GDB_TDESC = 2, 0x202, 0xFF000000


def wanted_ranges(core, python_image):
    for at in range(IMAGE_HEADER, len(python_image), 8 + CELL):
        (address,) = struct.unpack_from("<Q", python_image, at)
        yield address, address + CELL
        # A page whose start is not in the core would be read whole from the mapped file.
        yield address // PAGE * PAGE, address // PAGE * PAGE + 8
    for pointer in core.register_of_each_thread(RSP):
        yield pointer - RED_ZONE, pointer + STACK_BYTES
    for futex in core.register_of_each_thread(RDI):
        yield futex - CELL, futex + 2 * CELL
    for segment in core.loads:
        if segment.file_size and core.bytes[segment.offset : segment.offset + 4] == b"\x7fELF":
            yield segment.address, segment.address + HEADER_BYTES


def runs_in(segment, ranges):
    """A segment's header takes 56 bytes, so a shorter gap is cheaper to keep."""
    runs = [[segment.address, segment.address]]
    for begin, end in ranges:
        begin, end = max(begin, segment.address), min(end, segment.address + segment.file_size)
        if begin < end and begin <= runs[-1][1] + SEGMENT.size:
            runs[-1][1] = max(runs[-1][1], end)
        elif begin < end:
            runs.append([begin, end])
    return runs


def thinned(core, python_image=b""):
    kept = [note for note in core.notes if note.type not in (NT_FPREGSET, NT_X86_XSTATE, NT_GDB_TDESC)]
    notes = b"".join(core.bytes[note.header : note.content + (note.size + 3) // 4 * 4] for note in kept)
    parts = [(PT_NOTE, 0, 0, 0, notes)]
    ranges = sorted(wanted_ranges(core, python_image))
    for segment in core.loads:
        runs = runs_in(segment, ranges)
        limits = [begin for begin, _ in runs[1:]] + [segment.address + segment.memory_size]
        for (begin, end), limit in zip(runs, limits):
            at = segment.offset + begin - segment.address
            parts.append((PT_LOAD, segment.flags, begin, limit - begin, core.bytes[at : at + end - begin]))

    # The notes come before the long table of segments, since the mutator favours the front.
    notes_end = 64 + (len(notes) + 7) // 8 * 8
    header = bytearray(core.bytes[:64])
    struct.pack_into("<QQ", header, 32, notes_end, 0)
    struct.pack_into("<HHHH", header, 56, len(parts), 0, 0, 0)
    table, contents = bytearray(), bytearray()
    for kind, flags, address, size, content in parts:
        offset = 64 if kind == PT_NOTE else notes_end + len(parts) * SEGMENT.size + len(contents)
        table += SEGMENT.pack(kind, flags, offset, address, 0, len(content), size, 1)
        if kind == PT_LOAD:
            contents += content + bytes(-len(content) % 8)
    return bytes(header + notes).ljust(notes_end, b"\0") + table + contents
