import os
import signal
import threading
from concurrent.futures import BrokenExecutor
from multiprocessing.connection import Connection

import pytest

from hookledger.events.system import workers


def die_halfway_through_the_result():
    def send_a_part(pipe, data):
        os.write(pipe.fileno(), data[:2])
        os.kill(os.getpid(), signal.SIGKILL)

    Connection._send = send_a_part


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    threads = threading.active_count()
    with workers.started_workers() as started:
        yield started.pool
    assert threading.active_count() <= threads


def test_a_task_runs_in_another_process_and_its_error_comes_back(pool):
    assert pool.submit(os.getpid).result() != os.getpid()
    with pytest.raises(ValueError, match="nine"):
        pool.submit(int, "nine").result()


def test_a_worker_that_is_killed_while_it_answers_fails_its_task(pool):
    with pytest.raises(BrokenExecutor):
        pool.submit(die_halfway_through_the_result).result(timeout=60)
