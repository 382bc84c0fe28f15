"""`pytest --unknot-timeout SECONDS`: a test that hangs fails with unknot's findings and stacks."""

from __future__ import annotations

import argparse

import pytest

from unknot import Error, program_path

LONGEST_DAYS = 20  # poll() takes no more milliseconds than an int holds.


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value <= LONGEST_DAYS * 86400:
        raise argparse.ArgumentTypeError(f"takes seconds, from 0 to {LONGEST_DAYS} days")
    return value


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("unknot").addoption(
        "--unknot-timeout",
        type=seconds,
        default=0,
        metavar="SECONDS",
        help="Fail a test whose setup, call or teardown takes longer, and report why it hangs. 0: never.",
    )


def pytest_configure(config: pytest.Config) -> None:
    timeout = config.getoption("unknot_timeout")
    if not timeout:
        return
    from unknot._pytest_timer import Timer
    from unknot._pytest_xdist import Controller, Worker

    try:
        program_path()
    except Error as error:
        raise pytest.UsageError(f"--unknot-timeout: {error}") from error
    config.pluginmanager.register(Timer(timeout), "unknot-timer")
    config.pluginmanager.register(Controller(), "unknot-xdist")
    config.pluginmanager.register(Worker(), "unknot-xdist-worker")
