import numpy as np
import pytest

from physcorr.errors import InputError
from physcorr.experiments.sweep import Sweep, read_sweep
from physcorr.experiments.sweep.files import parse_assignments, published_sweeps
from physcorr.experiments.sweep.grid import GRID_KEYS


def labels(sweep):
    return [setting.label for setting in sweep.settings]


def test_a_setting_goes_only_to_the_methods_that_use_it():
    sweep = Sweep({"method": ["trajectory", "smallest-error"], "cap": np.array([25, 50]), "steps": 20})
    assert labels(sweep) == ["trajectory", "smallest-error cap=25", "smallest-error cap=50"]


def test_a_default_spelt_out_is_the_same_setting():
    sweep = Sweep({"cap": ["default", 50, 75], "strength": [1, 1.0]})
    assert [setting.values()["cap"] for setting in sweep.settings] == [50, 75]


def test_flags_are_read_as_numbers_words_and_lists():
    changes = parse_assignments(["end-strength=.1,0.2", "loss=pixels", "trials=[0.1,0.2],[0.3]", "lora=none,7"])
    assert parse_assignments(["prompt=red, round", 'negative-prompt=["a", "b, c"]']) == {
        "prompt": "red, round",
        "negative_prompt": ["a", "b, c"],
    }
    assert changes == {
        "end_strength": [0.1, 0.2],
        "loss": "pixels",
        "trials": [[0.1, 0.2], [0.3]],
        "lora": ["none", "7"],
    }


def test_quick_and_then_flags_win_over_a_file_whose_paths_count_from_its_folder(tmp_path):
    (tmp_path / "a.toml").write_text(
        'clips = "mine"\n[grid]\nseed = [0, 1]\n[[variants]]\ncap = 5\nhorizon = 5\n[[variants]]\ncap = 9\n'
        "[quick]\ncap = 1\nsteps = 4"
    )
    assert read_sweep(tmp_path / "a.toml").clip_paths == [str(tmp_path / "mine")]
    sweep = read_sweep(tmp_path / "a.toml", quick=True, changes={"steps": 6, "cases": 3})
    assert [[each.values()[key] for key in ("cap", "horizon", "steps")] for each in sweep.settings] == [
        [1, 5, 6],
        [1, 1, 6],
    ]
    assert (sweep.seeds, sweep.clip_paths, len(sweep.simulated_seeds)) == ([0, 1], [], 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[grid]\nfinal_strenght = 0.1", "did you mean 'final_strength'"),
        ("casez = 3", "did you mean 'cases'"),
        ("[gird]\ncap = 3", "did you mean 'grid'"),
        ("[[variants]]\ncapp = 3", "did you mean 'cap'"),
        ("cap = 3\n[quick]\nstep = 3", "did you mean 'steps'"),
        ("method = 'smalest-error'", "did you mean 'smallest-error'"),
        ("cap = [50, -1]", "cap must be a whole number"),
        ("cap = []", "0 values"),
        ("cap = 1\n[grid]\ncap = 2", "both inside and outside"),
        ("method = 'trajectory'\ncap = 3", "does not use --cap"),
        ("steps = [10, 50]\nstart_step = 25", "no step reaches.*idle = true"),
        ("cases = 0", "cases must be"),
        ("cases = 100000\ncap = [1, 2]\nseed = [0, 1]", "400000 runs, over the limit"),
        ("cases = 2\nclips = 'a.mp4'", "drop them"),
        ("seed = 1.5", "seed must be"),
        ("format = 2", "format"),
        ("cap = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.toml: .*{cause}"):
        read_sweep(tmp_path / "a.toml")


def test_the_published_sweeps_are_whole_and_each_has_a_quick_form():
    counts = {name: len(read_sweep(name).settings) for name in published_sweeps()}
    assert counts == {
        "caps": 8,
        "end-steps": 4,
        "final-strengths": 10,
        "losses": 8,
        "pilot": 1,
        "step-counts": 5,
        "tie-seeds": 7,
    }
    for name in counts:
        assert max(each.values()["cap"] for each in read_sweep(name, quick=True).settings) <= 10


def test_each_published_end_step_keeps_the_full_windows_ramp():
    for setting in read_sweep("end-steps").settings:
        chosen = setting.method.settings
        assert chosen.strengths_over(chosen.window.steps(50))[37] == pytest.approx(0.45, abs=1e-4)


def test_any_value_under_any_key_is_accepted_or_refused_in_one_line(tmp_path):
    rng, refusals = np.random.default_rng(0), 0
    keys = [*GRID_KEYS, "cases", "first_case", "clips", "seed", "model", "scene", "grid", "variants", "quick", "format"]
    values = ["0", "3", "-1", "0.5", "nan", "inf", "true", "''", "'x'", "'~x'", "'none'", "'default'", "[]", "[1, 2]"]
    values += ["[[1], [2]]", "['a', 1]", "{}", "{cap = 1}", "[{}]", "[{method = [[]]}]", "2020-01-01", "10000000000"]
    for _ in range(600):
        lines = [f"{key} = {rng.choice(values)}" for key in rng.choice(keys, rng.integers(1, 3), replace=False)]
        (tmp_path / "a.toml").write_text("\n".join([rng.choice(["", "[grid]", "[[variants]]"]), *lines]))
        try:
            assert read_sweep(tmp_path / "a.toml").settings
        except InputError as error:
            assert "a.toml" in str(error) and "\n" not in str(error)
            refusals += 1
    assert 0 < refusals < 600
