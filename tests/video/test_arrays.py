from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from physcorr.errors import InputError
from physcorr.video import open_clip

FORMS = {
    "uint8": lambda f: f,
    "0 to 1": lambda f: f / 255,
    "-1 to 1": lambda f: f / 127.5 - 1,
    "0 to 255 as floats": lambda f: f.astype(np.float32),
    "int64": lambda f: f.astype(int),
    "uint16": lambda f: f.astype(np.uint16) * 257,
    "opaque RGBA": lambda f: np.concatenate([f, np.full_like(f[..., :1], 255)], axis=3),
    "batch of one": lambda f: f[None] / 255,
    "list of arrays": list,
    "TCHW tensor": lambda f: torch.from_numpy(f).permute(0, 3, 1, 2),
    "BCTHW tensor with a gradient": lambda f: torch.tensor(f / 127.5 - 1).permute(3, 0, 1, 2)[None].requires_grad_(),
    "PIL": lambda f: [Image.fromarray(frame) for frame in f],
    "PIL with palettes": lambda f: [Image.fromarray(frame).quantize() for frame in f],
    "diffusers output": lambda f: SimpleNamespace(frames=[[Image.fromarray(frame) for frame in f]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(frames, form):
    clip = open_clip(FORMS[form](frames))
    assert clip.fps is None
    assert np.array_equal(clip.read(), frames)
    assert clip.read().flags.c_contiguous


def test_grey_and_bfloat16(frames):
    assert np.array_equal(open_clip(frames[..., 0]).read(), frames[..., [0, 0, 0]])
    assert np.abs(open_clip(torch.tensor(frames / 255).bfloat16()).read().astype(int) - frames).max() <= 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f * 255.0, "scaled once"),
        (lambda f: f * np.nan, "NaN"),
        (lambda f: np.stack([f, f]), "batch of 2"),
        (lambda f: f[0, :, :, 0], "not a clip"),
        (lambda f: f[:0], "no frames"),
        (lambda f: [], "no frames"),
        (lambda f: [f[0], f[1, :8]], "differ in size"),
        (lambda f: None, "cannot read"),
    ],
)
def test_what_is_not_one_clip_is_refused(frames, change, cause):
    with pytest.raises(InputError, match=cause):
        open_clip(change(frames))


def test_frames_past_max_frames_influence_nothing(frames):
    values = frames / 255
    values[5:] = -1
    assert np.array_equal(open_clip(values, max_frames=5).read(), frames[:5])


def test_a_clip_can_be_cropped_and_cut_again(frames):
    clip = open_clip(open_clip(frames, crop=(4, 2, 40, 30), fps=8), crop=(1, 1, 10, 20), max_frames=3)
    assert clip.fps == 8
    assert np.array_equal(clip.read(), frames[:3, 3:23, 5:15])


def test_npy_is_read_but_never_unpickled(tmp_path, frames):
    np.save(tmp_path / "a.npy", frames.transpose(0, 3, 1, 2) / 255)
    assert np.array_equal(open_clip(tmp_path / "a.npy").read(), frames)
    np.save(tmp_path / "b.npy", np.array([{"frames": 1}], object))
    with pytest.raises(InputError, match="NPY array of numbers"):
        open_clip(tmp_path / "b.npy")
