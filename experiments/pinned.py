"""Inputs fixed by their hashes, and a model as something to send to workers. Only those import torch."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..runs import Executor
from ..runs.processes import visible_gpus
from ..runs.store import bytes_under, hash_files

if TYPE_CHECKING:
    from ..models import Adapter

BUILT_IN = Path(__file__).parents[1] / "models/builtin/weights"  # importing `models` would import torch
_SMALL_MODEL_BYTES = 256 << 20  # every core can hold a copy

Memo = dict[str, str]  # `hash_files`'s

_held: dict["ModelSource", "Adapter"] = {}  # the one model that this process holds


@dataclass(frozen=True)
class Pinned:
    """A file or folder, and its hash when the run began."""

    path: Path
    sha256: str

    def verify(self, memo: Memo) -> None:
        if hash_files(self.path, memo) != self.sha256:
            raise InputError(f"{self.path} has changed since the run began; run the command again")


def pin(source: str | os.PathLike, memo: Memo) -> Pinned:
    path = Path(source).absolute()
    if not path.exists():
        raise InputError(f"{source} does not exist; check the path")
    return Pinned(path, hash_files(path, memo))


def pin_model(model: str | os.PathLike | None, memo: Memo) -> Pinned:
    """A folder or file, a hub's pipeline, which is downloaded, or else the built-in model."""
    if model is None or Path(model).exists():
        return pin(model or BUILT_IN, memo)
    from diffusers import DiffusionPipeline

    try:
        return pin(DiffusionPipeline.download(str(model), use_safetensors=True), memo)
    except (OSError, ValueError):
        raise InputError(f"the model {model} is no folder, and cannot be downloaded; check its name") from None


@dataclass(frozen=True)
class ModelSource:
    """The arguments of `load_model`."""

    weights: Pinned
    vae: Pinned | None = None
    device: str | None = None
    dtype: str | None = None
    offload: bool = False
    lora: Pinned | None = None

    def held(self, memo: Memo) -> "Adapter":
        """The loaded model, which this process keeps until it needs another."""
        from ..models import load_model

        if self not in _held:
            _held.clear()
            lora, vae = (pinned.path if pinned else None for pinned in (self.lora, self.vae))
            adapter = load_model(self.weights.path, lora, self.device, self.dtype, vae=vae, offload=self.offload)
            for pinned in filter(None, (self.weights, self.lora, self.vae)):
                pinned.verify(memo)
            _held[self] = adapter
        return _held[self]

    @contextmanager
    def executor(self, items: int, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
        """Workers for that many items: by default one for each GPU, or for each core if the model is small."""
        gpus = visible_gpus() if self.device in (None, "cuda") else []
        if not (workers or scheduler or gpus) and (
            self.device not in (None, "cpu") or bytes_under(self.weights.path) > _SMALL_MODEL_BYTES
        ):
            workers = 1
        try:
            with closing(Executor(workers, scheduler, gpus, at_most=items) if items else Executor(1)) as executor:
                yield executor
        finally:
            _held.clear()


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
