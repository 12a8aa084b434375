import pytest
import torch
from accelerate import Accelerator

from physcorr.models.training import TrainingJob, fit


class Parabola(torch.nn.Module):
    def __init__(self, stop_after=None):
        super().__init__()
        self.x, self.steps_left = torch.nn.Parameter(torch.ones(1)), stop_after

    def forward(self, rng):
        if self.steps_left == 0:
            raise KeyboardInterrupt
        self.steps_left = self.steps_left and self.steps_left - 1
        return self.x.square().sum()


def scale_after(objective, checkpoint):
    accelerator = Accelerator(cpu=True)
    accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=1.0, growth_interval=1)  # as float16 has on a GPU
    optimizer = torch.optim.SGD(objective.parameters(), 1e-3)
    fit(
        TrainingJob(name="toy", objective=objective, optimizers=[optimizer], steps=4, validations=2),
        checkpoint,
        accelerator,
    )
    return accelerator.scaler.get_scale()


def test_a_resumed_run_keeps_its_loss_scale(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        scale_after(Parabola(stop_after=2), tmp_path / "state.safetensors")
    assert scale_after(Parabola(), tmp_path / "state.safetensors") == 2.0**4
