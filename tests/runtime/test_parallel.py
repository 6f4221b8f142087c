import os
import socket
import time
from itertools import count, islice

import pytest

from hamfit.core.errors import HamfitError
from hamfit.runtime import cluster
from hamfit.runtime.parallel import as_finished
from hamfit.runtime.pool import WorkerLostError


@pytest.fixture
def dask():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(1, host="127.0.0.1", **options) as local:
        yield local


def test_an_endless_job_can_be_stopped():
    answers = as_finished(lambda n: (n, os.getpid()), count(), jobs=2)
    for item, (n, process) in islice(answers, 20):
        assert item == n
        assert process != os.getpid()
    answers.close()


def test_one_job_starts_no_worker():
    assert list(as_finished(lambda _: os.getpid(), [0], jobs=1)) == [(0, os.getpid())]


def test_a_lost_task_is_tried_again_and_a_fatal_one_stops_no_other(tmp_path):
    def work(name):
        if name == "fatal" or (name == "unlucky" and not (tmp_path / name).exists()):
            (tmp_path / name).touch()
            os._exit(1)
        return name

    answers = dict(as_finished(work, ["fatal", "unlucky", "fine"], jobs=2))
    assert isinstance(answers.pop("fatal"), WorkerLostError)
    assert answers == {"unlucky": "unlucky", "fine": "fine"}


def test_a_dask_cluster_does_the_work(dask, monkeypatch):
    from distributed import get_worker

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    answers = as_finished(lambda _: get_worker().name, range(5), scheduler=dask.scheduler_address)
    assert dict(answers) == dict.fromkeys(range(5), 0)

    answers = as_finished(time.sleep, [0.1] * 100, scheduler=dask.scheduler_address)
    next(answers)
    dask.close()
    with pytest.raises(HamfitError, match="dropped the work"):
        list(answers)


def test_a_cluster_with_another_hamfit_or_no_workers_is_explained(dask, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99")
    with pytest.raises(HamfitError, match="Install hamfit 99 on every worker"):
        list(as_finished(abs, [1], scheduler=dask.scheduler_address))
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    dask.scale(0)
    with pytest.raises(HamfitError, match="has no workers"):
        list(as_finished(time.sleep, [0.1] * 100, scheduler=dask.scheduler_address))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(HamfitError, match=address):
            list(as_finished(abs, [1], scheduler=address))
