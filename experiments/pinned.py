"""Inputs fixed by their hashes, and a model as something to send to workers. Only those import torch."""

import gc
import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..runs import Executor
from ..runs.processes import visible_gpus
from ..runs.store import files_under, hash_files, hash_value
from ..shipped import DROP_STEPS, SMALL_PIPELINES, model_source

if TYPE_CHECKING:
    from ..models import Adapter

_LORA_FILE = "pytorch_lora_weights.safetensors"  # importing `models` would import torch
_SMALL_MODEL_BYTES = 256 << 20  # every core can hold a copy
_USUAL_STEPS = 50  # `Sampling.steps`
_INDEX = "model_index.json"
_NEVER_READ = (".md", ".bin", ".pt", ".pth", ".ckpt")

Memo = dict[str, str]  # `hash_files`'s

_held: dict[ModelSource, Adapter] = {}  # the one model that this process holds


@dataclass(frozen=True)
class Pinned:
    """A file or folder, and its hash when the run began."""

    path: Path
    sha256: str
    digest: Callable[[Path, Memo], str] = hash_files

    def verify(self, memo: Memo) -> None:
        if self.digest(self.path, memo) != self.sha256:
            raise InputError(f"{self.path} has changed since the run began; run the command again")


def pin(source: str | os.PathLike, memo: Memo, digest: Callable[[Path, Memo], str] = hash_files) -> Pinned:
    path = Path(source).absolute()
    if not path.exists():
        raise InputError(f"{source} does not exist; check the path")
    return Pinned(path, digest(path, memo), digest)


def pin_model(model: str | os.PathLike | None, memo: Memo) -> Pinned:
    """A folder or file, a hub's pipeline, which is downloaded, or a shipped model."""
    source = model_source(model)
    if not Path(source).exists():
        from ..models.loading import download_model

        source = download_model(source)
    return pin(source, memo, _hash_weights)


def pin_lora(lora: str | os.PathLike, memo: Memo) -> Pinned:
    """The one file that is read: this, or the one in this folder."""
    return pin(Path(lora, _LORA_FILE) if Path(lora).is_dir() else lora, memo)


def _hash_weights(path: Path, memo: Memo) -> str:
    """SHA-256 of the files that loading a model reads, and of no notes or other checkpoints beside them."""
    return hash_value({name: hash_files(file, memo) for name, file in _weight_files(path).items()})


def _weight_files(path: Path) -> dict[str, Path]:
    if path.is_file():  # a transformer's number of heads may lie beside it
        files = {"weights": path, "config": path.with_name("config.json")}
        return {name: file for name, file in files.items() if file.is_file()}
    if (path / _INDEX).is_file():
        index = index_of(path)
        parts = [child for child in path.iterdir() if child.is_dir() and child.name in index]
        read = [path / _INDEX, *(file for part in parts for file in files_under(part))]
    else:
        read = [file for name in ("config.json", "[!.]*.safetensors*") for file in path.glob(name)]
    return {file.relative_to(path).as_posix(): file for file in read if file.suffix not in _NEVER_READ}


def is_built_in(model: Path) -> bool:
    """Whether this is the built-in model, or another that `physcorr train` made."""
    return index_of(model).get("_class_name") == "BilliardsPipeline"


def default_steps(model: str | os.PathLike | None) -> int:
    """The sampler steps that a model takes unasked, found without loading it."""
    return DROP_STEPS if index_of(Path(model_source(model))).get("_class_name") == "DropPipeline" else _USUAL_STEPS


def index_of(model: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((model / _INDEX).read_bytes()))
    except OSError, ValueError, TypeError:  # loading the model will name the fault, if it is one
        return {}


@dataclass(frozen=True)
class ModelSource:
    """The arguments of `load_model`."""

    weights: Pinned
    vae: Pinned | None = None
    device: str | None = None
    dtype: str | None = None
    offload: bool = False
    lora: Pinned | None = None

    def held(self, memo: Memo) -> Adapter:
        """The loaded model, which this process keeps until it needs another."""
        from ..models import load_model

        if self not in _held:
            _release_model()
            lora, vae = (pinned.path if pinned else None for pinned in (self.lora, self.vae))
            adapter = load_model(self.weights.path, lora, self.device, self.dtype, vae=vae, offload=self.offload)
            for pinned in filter(None, (self.weights, self.lora, self.vae)):
                pinned.verify(memo)
            _held[self] = adapter
        return _held[self]

    @contextmanager
    def executor(self, items: int, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
        """Workers for that many items: by default one for each GPU, or for each core if the model is small."""
        on_cpu = index_of(self.weights.path).get("_class_name") in SMALL_PIPELINES
        gpus = visible_gpus() if self.device == "cuda" or (self.device is None and not on_cpu) else []
        files = {file for each in (self.weights, self.vae) if each for file in _weight_files(each.path).values()}
        large = sum(file.stat().st_size for file in files) > _SMALL_MODEL_BYTES
        if not (workers or scheduler or gpus) and (self.device not in (None, "cpu") or large):
            workers = 1
        try:
            with closing(Executor(workers, scheduler, gpus, at_most=items) if items else Executor(1)) as executor:
                yield executor
        finally:
            _release_model()


def _release_model() -> None:
    """Offloading and mixed precision put cycles on a model, which would keep it in memory beside the next."""
    if _held:
        _held.clear()
        gc.collect()


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums round differently on several threads, and a result must not depend on who ran it."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
