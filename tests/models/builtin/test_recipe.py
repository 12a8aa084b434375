import pytest

from physcorr.cli import main
from physcorr.models import training
from physcorr.models.builtin.objectives import DenoiserObjective


def train(out, steps=4):
    return main(["train", "--out", str(out), "--steps", str(steps)])


def weights(out):
    return [path.read_bytes() for path in sorted((out / "pipeline").rglob("*.safetensors"))]


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A run stopped by Ctrl-C in its third step."""
    forward, calls = DenoiserObjective.forward, []

    def stop_third(self, rng):
        calls.append(rng)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return forward(self, rng)

    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(DenoiserObjective, "forward", stop_third)
    assert train(tmp_path / "broken") == 130
    return tmp_path / "broken", calls


def test_a_resumed_run_equals_an_unbroken_one_and_can_be_sampled(tmp_path, interrupted):
    broken, calls = interrupted
    assert train(broken) == 0
    assert len(calls) == 5
    assert train(tmp_path / "whole") == 0
    assert len(weights(broken)) == 2
    assert weights(broken) == weights(tmp_path / "whole")
    assert train(broken) == 2
    assert main(["train", "--out", str(broken), "--steps", "1", "--overwrite"]) == 0
    assert weights(broken) != weights(tmp_path / "whole")
    main(["guide", "--model", str(broken / "pipeline"), "--steps", "2", "--method", "none", "--out", str(tmp_path)])
    assert (tmp_path / "seed-0/control.mp4").is_file()


def test_a_foreign_or_damaged_checkpoint_is_refused(interrupted, capsys):
    broken, _ = interrupted
    assert train(broken, steps=3) == 2
    assert "other settings" in capsys.readouterr().err
    (broken / "checkpoints/denoiser.safetensors").write_bytes(b"not a checkpoint")
    assert train(broken) == 2
    assert "damaged" in capsys.readouterr().err
