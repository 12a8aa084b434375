import shutil
from hashlib import sha256

import pytest

from physcorr.experiments import pinned
from physcorr.experiments.pinned import ModelSource, pin_lora, pin_model
from physcorr.models.lora import LORA_FILE
from physcorr.shipped import BUILT_IN


@pytest.mark.parametrize(
    ("model", "file", "matters"),
    [
        (".", "README.md", False),
        (".", "older.safetensors", False),
        (".", "samples/config.json", False),
        (".", "vae/diffusion_pytorch_model.bin", False),
        (".", "model_index.json", True),
        (".", "vae/diffusion_pytorch_model.safetensors", True),
        ("vae", "vae/training.json", False),
        ("vae", "vae/diffusion_pytorch_model.safetensors", True),
        ("vae/diffusion_pytorch_model.safetensors", "vae/config.json", True),
    ],
)
def test_a_models_hash_covers_what_loading_reads_and_no_more(tmp_path, model, file, matters):
    shutil.copytree(BUILT_IN, tmp_path, dirs_exist_ok=True)
    before = pin_model(tmp_path / model, {}).sha256
    (tmp_path / file).parent.mkdir(exist_ok=True)
    with (tmp_path / file).open("a") as opened:
        opened.write("\n")
    assert (pin_model(tmp_path / model, {}).sha256 != before) == matters


@pytest.mark.parametrize(("device", "workers"), [(None, 4), ("cuda", 1)])
def test_the_built_in_model_gets_every_core_beside_a_gpu_that_it_does_not_use(monkeypatch, device, workers):
    monkeypatch.setattr(pinned, "visible_gpus", lambda: ["0"])
    monkeypatch.setattr("physcorr.runs.processes.cores", lambda: 4)
    with ModelSource(pin_model(None, {}), device=device).executor(10, None, None) as executor:
        assert executor.workers == workers


def test_a_lora_is_known_by_the_checksum_of_its_one_file(tmp_path):
    (tmp_path / LORA_FILE).write_bytes(b"weights")
    (tmp_path / "older.safetensors").write_bytes(b"others")
    assert {pin_lora(path, {}).sha256 for path in (tmp_path, tmp_path / LORA_FILE)} == {sha256(b"weights").hexdigest()}
