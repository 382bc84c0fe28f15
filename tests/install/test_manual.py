"""The man page, the reference and the completions, in the real man, bash and zsh."""

import os
import pty
import re
import select
import shlex
import signal
import subprocess

import pytest

from harness.reports import unknot
from harness.settings import BUILD, ROOT, TIMEOUT, environment

COMMANDS = re.findall(
    r"^  (\w+) ", unknot("--help").stdout.split("Commands (")[1].split("\n\n")[0], re.MULTILINE
)


def options_of(command):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", unknot(*command.split(), "--help").stdout, re.MULTILINE))


def test_the_reference_is_current():
    current = (ROOT / "docs/commands.md").read_text() == unknot("manual", "markdown").stdout
    assert current, "Run: build/bin/unknot manual markdown > docs/commands.md"


def test_man_shows_every_command_and_option_without_a_warning():
    env = environment(MANPATH=str(BUILD / "share/man"), MANWIDTH="100")
    page = subprocess.run(
        ["man", "--warnings", "unknot"], capture_output=True, text=True, env=env, check=True
    )
    assert page.stderr == "" and {"bt", "doctor"} <= set(COMMANDS)
    for command in [*COMMANDS, "print", "catch"]:
        assert re.search(rf"^ +unknot {command}\b", page.stdout, re.MULTILINE)
    for option in set().union(*map(options_of, COMMANDS)):
        assert re.search(rf" {option}\b", page.stdout)
    assert "EXIT STATUS" in page.stdout and "unknot - < backtrace.txt" in page.stdout


# Ctrl-T prints the line as it stands, and clears it.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        f"source {shlex.quote(str(BUILD))}/share/bash-completion/completions/unknot; "
        "bind 'set page-completions off'; "
        r"""show() { echo "<<$READLINE_LINE>>"; READLINE_LINE=; }; bind -x '"\C-t": show'""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        f"fpath=({shlex.quote(str(BUILD))}/share/zsh/site-functions $fpath); "
        "autoload compinit; compinit -uD; unsetopt automenu; "
        r"""show() { print -r "<<$BUFFER>>"; BUFFER=; }; zle -N show; bindkey -e '^T' show""",
    ),
}


@pytest.fixture(scope="module", params=SHELLS)
def type_in(request, tmp_path_factory):
    """Types into a shell on a terminal, and gives the line that results and all that was shown."""
    folder = tmp_path_factory.mktemp("completion")
    (folder / "core.77").touch()
    (folder / "my report.json").touch()
    (folder / "corner").mkdir()
    command, start = SHELLS[request.param]
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(folder)
        os.execvpe(
            command[0], command, environment(HOME=str(folder), TERM="vt100", COLUMNS="200", LINES="200")
        )

    def read_until(pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([terminal], [], [], TIMEOUT)[0], shown
            shown += os.read(terminal, 1 << 16).decode(errors="replace")
        return found, shown

    def type_in(keys):
        os.write(terminal, f"{keys}\x14".encode())
        line, shown = read_until(r"<<(unknot.*?)>>")
        return line[1].rstrip(" ="), shown

    try:
        os.write(terminal, f"stty -icanon; {start}; echo $((6 * 7))ready\n".encode())
        read_until("42ready")
        yield type_in
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("thr", "threads"),
        ("--color never doc", "--color never doctor"),
        ("--fail", "--fail-on-fault"),
        ("why --samp", "why --samples"),
        ("bt --samp", "bt --samp"),
        ("--full bt --color al", "--full bt --color always"),
        ("--color=ne", "--color=never"),
        ("bt thr", "bt thr"),
        ("bt core", "bt core.77"),
        ("why core.77 my", r"why core.77 my\ report.json"),
        ("--rules core", "--rules core.77"),
        ("bt --debug-dir cor", "bt --debug-dir corner/"),
        ("bt --rank core", "bt --rank core"),
        ("gdb core", "gdb core.77"),
        ("job --slu", "job --slurm"),
        ("run --kill -- dpkg-dive", "run --kill -- dpkg-divert"),
        ("run -- cat core", "run -- cat core.77"),
        ("completion z", "completion zsh"),
        ("setup --add l", "setup --add lldb"),
    ],
)
def test_a_word_completes(type_in, typed, completed):
    assert type_in(f"unknot {typed}\t")[0] == f"unknot {completed}"


def test_process_ids_complete(type_in):
    line, shown = type_in(f"unknot bt {str(os.getpid())[:-1] or os.getpid()}\t\t\t")
    assert str(os.getpid()) in line + shown


def test_every_command_and_option_is_offered(type_in):
    assert set(COMMANDS) <= set(re.findall(r"[a-z]+", re.sub(r"\033\[\d*\w", " ", type_in("unknot \t\t")[1])))
    for command in ["", *COMMANDS]:
        line, shown = type_in(f"unknot {command} --\t\t")
        assert options_of(command) <= set(re.findall(r"--[a-z-]+", f"{line} {shown}")), shown


def test_an_unknown_form_is_wrong_usage():
    for command in (["completion"], ["completion", "fish"], ["manual", "pdf"]):
        result = unknot(*command)
        assert result.returncode == 2 and " or " in result.stderr
