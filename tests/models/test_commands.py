"""`guide --model` and `train --architecture wan`."""

import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from stock_rig import CLIP, SCENE, build

from physcorr.cli import main
from physcorr.experiments.sizing import nearest_size
from physcorr.models import adapt
from physcorr.sim import save_scene
from physcorr.video import open_clip, write_video


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in ("wan", "wan-image"):
        build(name).save_pretrained(folder / name)
    write_video(folder / "large.mp4", np.stack([cv2.resize(frame, (70, 70)) for frame in CLIP]), 15)
    Image.fromarray(CLIP[0]).save(folder / "still.png")
    save_scene(SCENE, folder / "scene.toml")
    return folder


@pytest.fixture
def guide(files, tmp_path, monkeypatch):
    monkeypatch.chdir(files)
    return lambda line: main(["guide", "--steps", "3", "--frames", "9", "--out", str(tmp_path), *line.split()])


@pytest.mark.parametrize("method", ["trajectory", "oracle"])
def test_a_clip_is_brought_to_the_models_size_and_guided(guide, tmp_path, method):
    assert guide(
        f"large.mp4 --method {method} --model wan --prompt balls --resolution 32x32 --scene scene.toml --dtype bfloat16"
    ) in (
        0,
        1,
    )
    record = json.loads((tmp_path / "large/run.json").read_text())
    assert record["updates"] > 0
    wanted = {"prompt": "balls", "resolution": [32, 32], "dtype": "bfloat16", "pipeline": "WanPipeline"}
    assert wanted.items() <= record["settings"].items()
    assert open_clip(tmp_path / "large/guided.mp4").read().shape == (9, 32, 32, 3)


@pytest.mark.parametrize(
    ("line", "case"), [("--model wan --resolution 32x32", "seed-0"), ("still.png --model wan-image", "still")]
)
def test_a_model_that_draws_no_balls_still_gives_its_clips_and_the_reason(guide, tmp_path, capsys, line, case):
    assert guide(f"{line} --prompt balls --scene scene.toml") == 1
    assert "estimate was left alone" in capsys.readouterr().out
    assert (tmp_path / case / "guided.mp4").read_bytes() == (tmp_path / case / "control.mp4").read_bytes()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("large.mp4 --model wan --resolution 64x32", "another shape"),
        ("--model wan --resolution 40x40", "multiples of 16"),
        ("--model wan --frames 10", "use 9 or 13"),
        ("large.mp4 --model wan --context 3", "use 1 or 5"),
        ("--model wan --frames 5", "none to generate"),
        ("--model wan-image --prompt balls --resolution 32x32", "starts from a picture"),
        ("--model wan --prompt balls --method oracle", "needs a clip"),
        ("--prompt balls", "no text encoder"),
    ],
)
def test_mistakes_are_refused(guide, tmp_path, capsys, line, words):
    assert guide(line) == 2
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_default_size_keeps_a_clips_shape_and_the_models_limit():
    adapter = adapt(build("wan"))
    for size in [(1920, 1080), (1080, 1920), (640, 480), (128, 128), (500, 333), (100, 75), (854, 480)]:
        width, height = nearest_size(size, adapter)
        assert width % 16 == height % 16 == 0
        assert width / height == pytest.approx(size[0] / size[1], rel=0.03)
        assert 0.45 < width * height / min(size[0] * size[1], 832 * 480) < 2


def test_a_wan_transformer_is_trained_and_then_guided(files, tmp_path, capsys):
    options = f"--architecture wan --vae {files / 'wan'} --width 12 --layers 1 --batch 1 --frames 9 --steps 2"
    assert main(["train", "--out", str(tmp_path), *options.split()]) == 0
    weights = load_file(tmp_path / "pipeline/transformer/diffusion_pytorch_model.safetensors")
    assert weights["proj_out.weight"].shape == (16, 12) and weights["proj_out.weight"].any()  # it starts at zero
    vaes = (
        load_file(each / "vae/diffusion_pytorch_model.safetensors") for each in (files / "wan", tmp_path / "pipeline")
    )
    torch.testing.assert_close(*vaes, atol=0, rtol=0)
    assert (
        main(["guide", "--model", str(tmp_path / "pipeline"), "--steps", "3", "--frames", "9", "--out", str(tmp_path)])
        < 2
    )
    assert json.loads((tmp_path / "seed-0/run.json").read_text())["updates"] > 0
    assert main(["train", "--width", "12"]) == 2
    assert "--width needs --architecture wan" in capsys.readouterr().err
