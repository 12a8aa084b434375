import subprocess
import sys

import pytest

from physcorr import InputError
from physcorr.guidance import Method


def strengths(steps=50, **given):
    settings = Method.choose(None, given).settings
    return settings.strengths_over(settings.window.steps(steps))


def test_the_published_setting():
    ramp = strengths(cap=50, final_strength=0.1)
    assert list(ramp) == list(range(25, 50))
    assert (ramp[25], ramp[49]) == (0.7, 0.1)
    # The authors' end strengths for a window cut short at 46, 47 and 48.
    assert [ramp[46], ramp[47], ramp[48]] == pytest.approx([0.2625, 0.2417, 0.2208], abs=1e-4)


def test_other_schedules():
    assert set(strengths(strength=0.4, schedule="constant").values()) == {0.4}
    assert strengths(4, cap=1, strengths=[0.3, 0.9]) == {2: 0.3, 3: 0.9}


@pytest.mark.parametrize("steps", [2, 10, 21, 200])
def test_the_default_window_is_the_second_half(steps):
    assert list(strengths(steps, cap=1)) == list(range(steps // 2, steps))


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({}, "trajectory"),
        ({"start_step": 3}, "trajectory"),
        ({"cap": 0}, "smallest-error"),
        ({"end_strength": 1}, "smallest-error"),
    ],
)
def test_which_method_options_select(given, name):
    assert Method.choose(None, given).name == name


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("trajectory", {"cap": 3}, "does not use --cap"),
        (None, {"threshold": 3}, "does not use --threshold"),
        ("none", {"start_step": 3}, "does not use"),
        ("trajectroy", {}, "did you mean 'trajectory'"),
        (None, {"wieght": 1}, "did you mean 'weight'"),
        (None, {"cap": -1}, "from 0 to"),
        ("best-of-n", {"samples": 10**9}, "from 1 to 256"),
        (None, {"cap": 1.5}, "whole number"),
        (None, {"strength": float("nan")}, "a number"),
        (None, {"cap": 1, "loss": "l1"}, "one of latent"),
        (None, {"end_strength": 1, "schedule": "constant"}, "no effect"),
        (None, {"cap": 1, "strengths": [1, 2]}, "2 strengths were given for 10"),
        (None, {"cap": 75, "start_step": 25}, "no step reaches"),
    ],
)
def test_bad_settings_are_named(name, given, message):
    with pytest.raises(InputError, match=message):
        Method.choose(name, given).settings.check(20)


def test_a_declared_idle_window_is_allowed():
    assert not Method.choose(None, {"cap": 75, "start_step": 25}, idle=True).settings.window.steps(20)


def test_choosing_a_method_and_scoring_do_not_import_torch():
    code = "import sys, physcorr.commands.guide; from physcorr import score; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
