import os
import socket
import time
from itertools import count, islice

import pytest

from hamfit.core.errors import HamfitError
from hamfit.runtime import parallel
from hamfit.runtime.parallel import map_in_order


def test_workers_answer_in_order_and_an_endless_job_can_be_stopped():
    answers = map_in_order(lambda n: (n, os.getpid()), count(), jobs=2)
    numbers, processes = zip(*islice(answers, 20), strict=True)
    answers.close()
    assert numbers == tuple(range(20))
    assert os.getpid() not in processes


def test_one_item_starts_no_worker():
    assert list(map_in_order(lambda _: os.getpid(), [0], jobs=4)) == [os.getpid()]


def test_a_killed_worker_is_explained():
    with pytest.raises(HamfitError, match="fewer --jobs"):
        list(map_in_order(os._exit, [1, 1], jobs=2))


def test_a_dask_cluster_does_the_work():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(1, host="127.0.0.1", **options) as cluster:
        answers = map_in_order(
            lambda n: (n, distributed.get_worker().name),
            range(5),
            scheduler=cluster.scheduler_address,
        )
        assert list(answers) == [(n, 0) for n in range(5)]

        answers = map_in_order(time.sleep, [0.1] * 100, scheduler=cluster.scheduler_address)
        next(answers)
        cluster.close()
        with pytest.raises(HamfitError, match="dropped the work"):
            list(answers)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(HamfitError, match=address):
            list(map_in_order(abs, [1], scheduler=address))
