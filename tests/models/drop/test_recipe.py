"""The drop model's recipe at a toy size, and the cases of what it makes."""

import numpy as np
import pytest
import torch

from physcorr import InputError
from physcorr.cli import main
from physcorr.experiments.cases import any_case
from physcorr.experiments.sweep import Sweep
from physcorr.models import Sampling, load_model, to_video
from physcorr.models.drop.world import drop_clip


def test_training_makes_a_small_pipeline_that_continues_clips_of_the_drop_world(tmp_path):
    assert main(["train", "--architecture", "drop", "--steps", "1", "--batch", "1", "--out", str(tmp_path)]) == 0
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 12e6
    adapter, truth = load_model(tmp_path / "pipeline"), drop_clip(0).frames
    assert adapter.pipe.transformer.proj_out.weight.any()  # it starts at zero
    with pytest.raises(InputError, match="only 96x96"):
        adapter.sampling(size=(128, 128))
    for model, steps in (tmp_path / "pipeline", adapter.sampling().steps), (None, Sampling().steps):
        assert [setting.steps for setting in Sweep({"steps": ["default", 40]}, model=model).settings] == [steps, 40]

    latents = adapter.encode(to_video(truth))
    assert (latents.dtype, latents.shape) == (torch.float32, (1, 16, 9, 12, 12))
    for known, slices in (1, 1), (5, 2):
        adapter.context_frames = known
        case = any_case(None, 0, adapter, adapter.sampling())
        assert np.array_equal(case.frames, truth[:known])
        sampled = adapter.pipe(case.frames, num_inference_steps=1, output_type="latent").frames
        torch.testing.assert_close(sampled[:, :, :slices], latents[:, :, :slices], atol=1e-4, rtol=0)
