"""Calls the driver without a new Python, where a test patches it or has many inputs."""

import multiprocessing
import resource
from dataclasses import replace

from loopwright.cli.options import parse
from loopwright.driver.build import build, translate


class Died(Exception):
    """A process ended without an answer."""


def request_for(*arguments):
    return parse(list(map(str, arguments))).request


def carry_out(command, *arguments):
    """`build` or `translate`, without their warnings."""
    request = replace(request_for(command, *arguments), report=lambda message: None)
    {"build": build, "translate": translate}[command](request)


def under_caps(work, cpu_seconds, most_bytes=None):
    """Gives the result from a process of its own, so that an abort or an endless loop ends only this work."""

    def answer():
        caps = {resource.RLIMIT_CPU: cpu_seconds, resource.RLIMIT_DATA: most_bytes, resource.RLIMIT_CORE: 0}
        for kind, most in caps.items():
            if most is not None:
                resource.setrlimit(kind, (most, most))
        sender.send(work())

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=answer)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        raise Died(f"status {process.exitcode}") from None
    finally:
        process.join()


def seed_range(text):
    """Of the fuzzers' `--seeds FIRST:END`."""
    return range(*map(int, text.split(":")))
