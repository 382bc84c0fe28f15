"""Ways to damage a core of fixtures/damage/scene.py, each aimed at something that unknot reads."""

import json

from damage.core_image import RDI, REGISTER_COUNT, RSP, SEGMENT

from harness.settings import ROOT

HUGE = [2**63 - 1, -1, 2**62, 2**40, 2**32, 2**31 - 1, 2**24 - 1, 10**6]
NT_FILE = 0x46494C45


class Injuries:
    """Each public method does one kind of damage, in a place and with a value that `chance` chooses."""

    def __init__(self, core, interpreter, places, chance):
        self._core, self._places, self._chance = core, places, chance
        self._fields = json.loads((ROOT / f"layouts/tables/{interpreter.series}.json").read_text())["fields"]
        self._stacks = [self._frames_of(state) for state in places["thread_state"]]
        self._frames = [frame for stack in self._stacks for frame in stack]
        self._codes = [self._get(frame, "frame_code") & ~3 for frame in self._frames]
        kinds = ["str", "dict", "type", "sized", "set", "lock", "task", "thread_state"]
        self._objects = [address for kind in kinds for address in places[kind]] + self._frames + self._codes

    def _get(self, structure, field):
        return self._core.word(structure + self._fields[field][0])

    def _set(self, structure, fields, value):
        """Sets one of the `fields` that this version has."""
        field = self._chance.choice([name for name in fields.split() if name in self._fields])
        offset, size = self._fields[field][:2]
        self._core.put(structure + offset, value, size)

    def _frames_of(self, state):
        """Innermost first, without the entries that eval loops keep on the C stack."""
        if "cframe_frame" in self._fields:
            frame = self._get(self._get(state, "thread_cframe"), "cframe_frame")
        else:
            frame = self._get(state, "thread_frame")
        entry = self._fields.get("owned_by_eval_loop")
        frames = []
        while frame:
            if not entry or self._get(frame, "frame_owner") & 0xFF < entry[0]:
                frames.append(frame)
            frame = self._get(frame, "frame_previous")
        assert len(frames) > 2
        return frames

    def _any(self, kind):
        return self._chance.choice(self._places[kind])

    def _huge(self):
        return self._chance.choice(HUGE)

    def _wild(self):
        """Points nowhere, at the edge of a segment, or at an object of some other kind."""
        segment = self._chance.choice(self._core.loads)
        return self._chance.choice(
            [1, -8, self._chance.getrandbits(64), self._chance.getrandbits(47)]
            + [segment.address + segment.file_size - 4, *self._chance.sample(self._objects, 4)]
        )

    def _odd(self):
        return self._chance.choice([0, self._huge(), self._wild(), self._wild()])

    def looping_frames(self):
        stack = self._chance.choice(self._stacks)
        outer = self._chance.randrange(len(stack))
        self._set(stack[outer], "frame_previous", stack[self._chance.randint(0, outer)])

    def looping_threads(self):
        state = self._any("thread_state")
        interpreter = self._get(state, "thread_interpreter")
        newest = self._get(interpreter, "interpreter_threads")
        loops = [(state, "thread_next", state), (state, "thread_next", newest)]
        self._set(*self._chance.choice([*loops, (interpreter, "interpreter_next", interpreter)]))

    def wild_frames(self):
        fields = """frame_previous frame_code frame_globals frame_locals frame_instruction frame_owner
            frame_instruction_index frame_bytecode_copy frame_block_count frame_stack_end
            frame_slots_in_use"""
        for frame in self._chance.sample(self._frames, 6):
            self._set(frame, fields, self._odd())

    def wild_threads(self):
        fields = "thread_frame thread_cframe thread_interpreter thread_next thread_ident thread_native_id"
        for _ in range(3):
            self._set(self._any("thread_state"), fields + " thread_handlers thread_exception", self._odd())

    def huge_strings(self):
        for address in self._chance.sample(self._places["str"], 2):
            self._set(address, "str_length", self._huge())

    def huge_containers(self):
        for address in self._chance.sample(self._places["sized"], 3):
            self._set(address, "object_item_count", self._huge())
        self._set(self._any("set"), "set_count set_mask", self._huge())

    def huge_dicts(self):
        for address in self._chance.sample(self._places["dict"], 2):
            self._set(address, "dict_count", self._huge())
            keys = self._get(address, "dict_keys")
            self._set(keys, "keys_entry_count", self._huge())
            self._set(keys, "keys_slot_count keys_log2_index_bytes", self._chance.choice([20, 47, *HUGE]))

    def huge_code(self):
        tables = "code_line_table code_variable_names code_constants code_names code_exception_table".split()
        for code in self._chance.sample(self._codes, 8):
            table = self._chance.choice([name for name in tables if name in self._fields])
            self._set(self._get(code, table), "object_item_count", self._huge())
            self._set(code, "code_stack_size code_first_line code_flags code_first_traceable", self._huge())

    def wild_classes(self):
        fields = "type_base type_ancestors type_name type_dict type_members type_flags type_dict_offset"
        for address in self._chance.sample(self._places["type"], 3):
            self._set(address, fields + " object_type", self._chance.choice([address, self._odd()]))

    def wild_tasks(self):
        for _ in range(10):
            self._core.put(self._any("task") + 8 * self._chance.randrange(24), self._odd())

    def wild_pointers(self):
        """Anywhere within a few steps from an object."""
        for _ in range(60):
            place = target = self._chance.choice(self._objects)
            for _ in range(self._chance.randint(1, 8)):
                place = target + 8 * self._chance.randrange(16)
                if self._core.segment_at(self._core.word(place)):
                    target = self._core.word(place)
            self._core.put(place, self._odd())

    def stack_contents(self):
        """A copied word is often a return address or a saved stack pointer, which makes the walk go round."""
        for pointer in self._core.register_of_each_thread(RSP):
            for _ in range(self._chance.choice([5, 50])):
                place, source = (pointer + 8 * self._chance.randrange(400) for _ in range(2))
                self._core.put(place, self._chance.choice([self._odd(), source, self._core.word(source)]))

    def registers(self):
        for start in self._core.register_sets():
            for index in [*self._chance.sample(range(REGISTER_COUNT), 4), self._chance.choice([RSP, RDI])]:
                self._core.patch(start + 8 * index, self._odd())

    def lock_words(self):
        values = [0, 1, 2, -1, 2**30, *self._core.tids()]
        for futex in self._core.register_of_each_thread(RDI):
            for index in self._chance.sample(range(-2, 6), 4):
                self._core.put(futex + 4 * index, self._chance.choice(values), 4)
        self._core.put(
            self._any("lock") + self._fields["object_size"][0] + self._chance.choice([0, 8]), self._odd()
        )

    def huge_notes(self):
        note = self._chance.choice(self._core.notes)
        self._core.patch(note.header + self._chance.choice([0, 4]), self._chance.choice([0, 1, *HUGE]), 4)

    def mapped_files(self):
        (note,) = [note for note in self._core.notes if note.type == NT_FILE]
        count = int.from_bytes(self._core.bytes[note.content : note.content + 8], "little")
        for _ in range(self._chance.choice([3, 30])):
            self._core.patch(note.content + 8 * self._chance.randrange(2 + 3 * count), self._odd())

    def program_headers(self):
        for index in self._chance.sample(range(len(self._core.segments)), 20):
            # The offset, the address, and the sizes in the file and in memory.
            field = self._chance.choice([8, 16, 32, 40])
            self._core.patch(self._core.table + index * SEGMENT.size + field, self._odd())

    def elf_headers(self):
        """The core's own, or those of the libraries in it."""
        starts = [
            load.offset
            for load in self._core.loads
            if self._core.bytes[load.offset : load.offset + 4] == b"\x7fELF"
        ]
        for start in self._chance.choice([[0], starts, starts]):
            for _ in range(1 if start == 0 else 8):
                self._core.patch(
                    start + self._chance.choice([32, 56, 8 * self._chance.randrange(2, 100)]), self._huge()
                )


KINDS = [name for name in vars(Injuries) if not name.startswith("_")]
