"""`python -m unknot` becomes the program."""

import os
import signal
import sys

from unknot import Error, program_path


def main() -> None:
    # Python ignores these, and a job under `unknot run` would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        program = program_path()
        os.execv(program, [program, *sys.argv[1:]])
    except (Error, OSError) as error:
        sys.exit(f"unknot: {error}")


if __name__ == "__main__":
    main()
