import csv
import json
import multiprocessing
import random
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest
from tiny import tiny_pipeline

from physcorr.cli import main
from physcorr.errors import InputError
from physcorr.experiments.sweep import Sweep, read_results, run_sweep, worker, write_report
from physcorr.runs.store import Store
from physcorr.shipped import BUILT_IN

COMMAND = ["sweep", "--set", "method=trajectory,smallest-error", "cap=1", "steps=3", "--cases", "4", "--out"]
CELLS = 12


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    assert main([*COMMAND, str(out), "--workers", "1"]) == 0
    return out


@pytest.fixture
def made(monkeypatch):
    """The cells that have been run."""
    cells, run_cell = [], worker.run_cell
    monkeypatch.setattr(worker, "run_cell", lambda cell, *rest: (cells.append(cell), run_cell(cell, *rest)))
    return cells


def table(out):
    with (out / "results.csv").open(newline="") as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def results(out, number=float):
    """Every field in one list. Hashes stay exact; a score can differ between processes in its 13th digit."""
    return [
        number(text) if re.fullmatch(r"-?\d+\.\d+(e-\d+)?", text or "") else text
        for row in table(out)
        for text in row.values()
    ]


def finished(out):
    return {file: file.stat().st_mtime_ns for file in out.glob("cells/[!.]*/result.json")}


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_cell_is_the_clip_that_guide_makes(unbroken, tmp_path):
    assert main(["guide", "--seed", "3", "--steps", "3", "--out", str(tmp_path)]) == 0
    scores = json.loads((tmp_path / "seed-3/run.json").read_text())["scores"]
    (row,) = [row for row in table(unbroken) if (row["case"], row["method"]) == ("seed-3", "trajectory")]
    assert float(row["rollout_1"]) == pytest.approx(scores["guided"]["rollout_1"], rel=0.05)
    assert float(row["control_rollout_1"]) == pytest.approx(scores["control"]["rollout_1"], rel=0.05)
    assert len(finished(unbroken)) == CELLS


def test_killed_three_times_a_sweep_loses_nothing_and_repeats_nothing(unbroken, tmp_path):
    forks = multiprocessing.get_context("forkserver")  # imports torch once for all the runs
    forks.set_forkserver_preload([worker.__name__])
    command, rng, kept = [*COMMAND, str(tmp_path), "--workers", "1"], random.Random(0), {}
    for _ in range(3):
        process = forks.Process(target=main, args=(command,))
        process.start()
        wait_until(lambda before=kept: len(finished(tmp_path)) > len(before))
        time.sleep(rng.uniform(0, 0.15))
        process.kill()
        process.join()
        kept |= finished(tmp_path) | kept
    assert len(kept) < CELLS
    assert "Unfinished" in " ".join(read_results(tmp_path).findings())
    assert main(command) == 0
    assert finished(tmp_path).items() >= kept.items()
    assert results(tmp_path) == results(unbroken, lambda text: pytest.approx(float(text), rel=1e-9))
    assert not list(tmp_path.rglob(".unfinished*"))


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(unbroken, tmp_path, capsys):
    pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    local += ["--scheduler-file", str(tmp_path / "scheduler.json")]
    with ExitStack() as stack:

        def start(*words):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "dask", *words, *local], cwd=tmp_path)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".") for _ in range(2)]
        wait_until(lambda: (file := tmp_path / "scheduler.json").exists() and file.read_text().endswith("}"))
        address, out = json.loads((tmp_path / "scheduler.json").read_text())["address"], tmp_path / "out"
        with ThreadPoolExecutor() as threads:
            sweep = threads.submit(main, [*COMMAND, str(out), "--scheduler", address])
            wait_until(lambda: len(finished(out)) >= 3 or sweep.done())
            workers[0].kill()
            assert len(finished(out)) < CELLS
            assert sweep.result() == 0
        assert results(out) == results(unbroken, lambda text: pytest.approx(float(text), rel=1e-9))
        capsys.readouterr()
        assert main(["score", str(out / "cells"), "--scene", "billiards", "--json", "--scheduler", address]) == 0
        scored = {round(json.loads(line)["rollout_1"], 9) for line in capsys.readouterr().out.splitlines()}
        assert scored >= {round(float(row["rollout_1"]), 9) for row in table(out)}


def test_a_widened_grid_runs_only_its_new_cells(unbroken, tmp_path, made):
    shutil.copytree(unbroken, tmp_path / "out")
    results = run_sweep(Sweep({"cap": [0, 1], "strength": 0.7, "steps": 3}, cases=2), tmp_path / "out", workers=1)
    assert [(cell.case.name, cell.setting.values()["cap"]) for cell in made] == [("seed-0", 0), ("seed-1", 0)]
    assert results.idle_runs() == (2, 0)
    (earlier,) = (tmp_path / "out").glob("earlier-*.csv")  # it had two more cases, and another method
    assert earlier.read_bytes() == (unbroken / "results.csv").read_bytes()


def test_a_changed_clip_model_or_noise_reuses_nothing(tmp_path, made):
    shutil.copytree(BUILT_IN, tmp_path / "model")

    def runs(seed=0):
        made.clear()
        sweep = Sweep({"method": "none", "steps": 1}, clips=tmp_path / "a.mp4", model=tmp_path / "model", seed=seed)
        run_sweep(sweep, tmp_path / "out", workers=1)
        return len(made)

    assert main(["simulate", "--cases", "2", "--out", str(tmp_path)]) == 0
    shutil.copy(tmp_path / "seed-0.mp4", tmp_path / "a.mp4")
    assert (runs(), runs(), runs(seed=[0, 1])) == (1, 0, 1)
    shutil.copy(tmp_path / "seed-1.mp4", tmp_path / "a.mp4")
    assert runs() == 1
    with (tmp_path / "model/scheduler/scheduler_config.json").open("a") as file:
        file.write("\n")
    assert runs() == 1


def test_a_failed_cell_is_recorded_stops_nothing_and_is_tried_again(tmp_path, monkeypatch, made):
    sweep, generate = Sweep({"steps": 2}, cases=2), worker.generate
    with monkeypatch.context() as patch:
        # The rehearsal, which tries the last case, must pass.
        patch.setattr(worker, "generate", lambda *given: generate(*given) if given[1][0].seed else 1 / 0)
        results = run_sweep(sweep, tmp_path, workers=1)
    assert [(row["status"], row["error"][:17]) for row in table(tmp_path)] == [
        ("failed", "ZeroDivisionError"),
        ("done", ""),
    ]
    assert "2 of 4 runs failed" in " ".join(results.findings())
    assert not run_sweep(sweep, tmp_path, workers=1).failures
    assert len(made) == 4 + 2


def test_declared_idle_cells_are_run_and_equal_their_controls(tmp_path):
    sweep = Sweep({"cap": 75, "start_step": 25, "steps": [1, 2], "idle": True}, cases=1)
    assert run_sweep(sweep, tmp_path, workers=1).idle_runs() == (2, 0)
    assert len({row["clip_sha256"] for row in table(tmp_path)}) == 2


def test_unguided_settings_are_compared_with_the_first(tmp_path, made):
    results = run_sweep(Sweep({"method": "none", "steps": [1, 2]}, cases=2), tmp_path, workers=1)
    first, second = (comparison.means("rollout_1") for comparison in results.comparisons)
    assert first[0] == first[1] == second[1] != second[0]
    assert (len(made), results.verdict.best, set(results.splits.values())) == (4, "none steps=2", {"held-out"})


def test_a_stock_pipeline_is_swept_from_prompts_and_a_clip_with_no_ball_ranks_worst(tmp_path, monkeypatch):
    tiny_pipeline("wan").save_pretrained(tmp_path / "wan")
    grid = {"prompt": ["=1+1 <b>ball</b>", "two balls"], "steps": 2, "frames": 9, "resolution": "32x32"}
    with pytest.raises(InputError, match="give the sweep a scene"):
        run_sweep(Sweep(grid, cases=2, model=tmp_path / "wan"), tmp_path / "out", workers=1)
    generate = worker.generate
    monkeypatch.setattr(
        worker, "generate", lambda *given: [replace(at, frames=0 * at.frames) for at in generate(*given)]
    )
    results = run_sweep(Sweep(grid, cases=4, model=tmp_path / "wan", scene="billiards"), tmp_path / "out", workers=1)
    assert {row["prompt"] for row in table(tmp_path / "out")} == {"'=1+1 <b>ball</b>", "two balls"}
    assert [row["ranking_error"] for row in results.table()] == pytest.approx([2 * 200**0.5] * 4)
    assert "16 clips have no ball" in " ".join(results.findings())
    assert "<b>" not in write_report(tmp_path / "out").read_text()


def test_a_bad_clip_or_a_busy_folder_is_refused_before_the_first_sample(tmp_path, made):
    assert main(["simulate", "--out", str(tmp_path / "clips")]) == 0
    (tmp_path / "clips/z.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"z\.mp4"):
        run_sweep(Sweep(clips=tmp_path / "clips"), tmp_path / "out", workers=1)
    with Store(tmp_path / "out/cells").claimed(), pytest.raises(InputError, match="another run"):
        run_sweep(Sweep(), tmp_path / "out", workers=1)
    assert not made


def test_a_sweep_is_not_resumed_on_another_kind_of_device(unbroken, tmp_path, made, capsys):
    out = shutil.copytree(unbroken, tmp_path / "out")
    lost, *kept = finished(out)
    shutil.rmtree(lost.parent)
    for file in kept:
        file.write_text(json.dumps(json.loads(file.read_text()) | {"device": "cuda"}))
    assert main([*COMMAND, str(out), "--workers", "1"]) == 2
    assert "resume with --device cuda" in capsys.readouterr().err
    assert not made
