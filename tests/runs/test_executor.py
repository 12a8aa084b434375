import errno
import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from physcorr.errors import InputError
from physcorr.runs import executor, run_all


def test_failures_and_deaths_are_reported_in_order_and_stop_nothing(tmp_path):
    def job(item):
        if item == "bad":
            raise InputError("no such clip")
        if item == "fatal" or (item == "unlucky" and not (tmp_path / "tried").exists()):
            (tmp_path / ("tried" if item == "unlucky" else "other")).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return item.upper()

    outcomes = list(run_all(job, ["a", "bad", "fatal", "unlucky", "b"], workers=2))
    assert [outcome.value for outcome in outcomes] == ["A", None, None, "UNLUCKY", "B"]
    assert outcomes[1].error == "no such clip"
    assert "died" in outcomes[2].error


def test_little_work_pays_for_no_pool_and_much_work_gets_one(monkeypatch):
    def pids(items, **options):
        return [outcome.value for outcome in run_all(lambda _: os.getpid(), range(items), workers=2, **options)]

    assert set(pids(1) + pids(20, start_here=True)) == {os.getpid()}
    monkeypatch.setattr(executor, "_WORTH_A_POOL", 0)
    first, *rest = pids(20, start_here=True)
    assert first == os.getpid()
    assert len(set(rest) - {first}) == 2


def test_each_worker_gets_its_own_gpu():
    with closing(executor.Executor(gpus=["2", "5"])) as workers:
        outcomes = list(workers.run(lambda _: os.environ["CUDA_VISIBLE_DEVICES"], range(2)))
    assert {outcome.value for outcome in outcomes} == {"2", "5"}


def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(tmp_path):
    (tmp_path / "script.py").write_text(
        "import time\nfrom physcorr.runs import run_all\n"
        "list(run_all(lambda _: (print('busy', flush=True), time.sleep(60)), range(2), workers=2))"
    )
    script = subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert script.stdout.read(4) == b"busy"
    script.kill()
    script.communicate(timeout=30)  # the pipe closes only when every worker has gone


def test_workers_that_drew_progress_bars_end_in_silence():
    script = (
        "from tqdm import tqdm\nfrom physcorr.runs import run_all\n"
        "list(run_all(lambda _: list(tqdm([], disable=True)), range(2), workers=2, unit=None))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


def test_workers_and_a_scheduler_exclude_each_other():
    with pytest.raises(InputError, match="one of them"):
        list(run_all(abs, [1], workers=2, scheduler="inproc://unused"))


def test_a_full_disk_stops_the_run():
    tried = []

    def job(item):
        tried.append(item)
        raise OSError(errno.ENOSPC if item else errno.ENOENT, "fault")

    with pytest.raises(OSError, match="fault"):
        list(run_all(job, range(5), workers=1))
    assert tried == [0, 1]
