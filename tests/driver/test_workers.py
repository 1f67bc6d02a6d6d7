"""Work in forked processes."""

import multiprocessing
import os
import signal

import pytest

from loopwright.driver.workers import Workers
from loopwright.support.diagnostics import Refusal


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 1})


def results_of(*works):
    results = []
    with Workers(prepare=lambda: None) as workers:
        for work in works:
            workers.start(work, results.append, is_last=work is works[-1])
    return results


def squares():
    return sorted(results_of(*(lambda number=number: number * number for number in range(5))))


def test_every_result_comes_back():
    assert squares() == [0, 1, 4, 9, 16]


def test_a_daemon_may_have_workers_too():
    """As each process of a caller's pool is."""
    daemon = multiprocessing.get_context("fork").Process(target=squares, daemon=True)
    daemon.start()
    daemon.join()
    assert daemon.exitcode == 0


def test_a_refusal_comes_back():
    def refuse():
        raise Refusal("limit", None, "too much")

    with pytest.raises(Refusal, match="too much"):
        results_of(refuse, int)


def test_a_killed_worker_is_a_refusal():
    with pytest.raises(Refusal, match="was killed"):
        results_of(lambda: signal.raise_signal(signal.SIGKILL), int)
