"""A seccomp filter that refuses what Linux 3.10 lacks of the calls that unknot makes, on x86-64."""

import ctypes
import errno
import struct

WAITID, WALL_AND_WNOTHREAD = 247, 0x60000000
FIRST_LATER_CALL = 314  # sched_setattr, of Linux 3.14. memfd_create, statx and openat2 follow.
LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, GIVE = 0x20, 0x15, 0x35, 0x45, 0x06
NUMBER, FOURTH_ARGUMENT = 0, 40
FAIL_WITH, ALLOW = 0x00050000, 0x7FFF0000


def refuse_later_calls():
    """For `preexec_fn`."""
    steps = [
        (LOAD, 0, 0, NUMBER),
        (IF_AT_LEAST, 0, 1, FIRST_LATER_CALL),
        (GIVE, 0, 0, FAIL_WITH | errno.ENOSYS),
        (IF_EQUAL, 0, 3, WAITID),
        (LOAD, 0, 0, FOURTH_ARGUMENT),
        (IF_ANY_BIT, 0, 1, WALL_AND_WNOTHREAD),
        (GIVE, 0, 0, FAIL_WITH | errno.EINVAL),
        (GIVE, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
