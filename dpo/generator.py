"""A model and what to ask of it, as plain values; and its clips for many sources, on the executor and resumably."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..experiments.pinned import Memo, ModelSource, index_of, is_built_in, one_thread, pin_lora, pin_model
from ..experiments.versions import versions
from ..runs.store import Store, hash_files, hash_value
from ..video import npz_beside
from .reward import Candidate
from .settings import Draws
from .sources import Source

SAMPLES_FORMAT = 1
_large_files: Memo = {}


@dataclass(frozen=True)
class Generator:
    """Each field but the last is the flag of the same name."""

    model: str | None = None
    vae: str | None = None
    lora: str | None = None
    device: str | None = None
    dtype: str | None = None
    offload: bool = False
    steps: int = 50
    frames: int | None = None
    resolution: Sequence[int] | None = None
    negative_prompt: str | None = None
    guidance_scale: float | None = None
    context: int | None = None
    scene: str | None = None
    tracked: bool = True  # whether contexts show balls, and so give their clips a scene

    @cached_property
    def source(self) -> ModelSource:
        weights = pin_model(self.model, _large_files)
        vae = pin_model(self.vae, _large_files) if self.vae else None
        lora = pin_lora(self.lora, _large_files) if self.lora else None
        return ModelSource(weights, vae, self.device, self.dtype, self.offload, lora)

    @property
    def asked(self) -> dict[str, Any]:
        names = ("steps", "frames", "negative_prompt", "guidance_scale")
        return {name: getattr(self, name) for name in names} | {"size": self.resolution and tuple(self.resolution)}

    @property
    def hashes(self) -> dict[str, str | None]:
        parts = {"model": self.source.weights, "vae": self.source.vae, "lora": self.source.lora}
        return {name: part.sha256 if part else None for name, part in parts.items()}

    @property
    def identity(self) -> list[Any]:
        """All that can change its clips."""
        scene = hash_files(Path(self.scene)) if self.scene and self.scene != "billiards" else self.scene
        return [versions(), self.hashes, self.dtype, self.asked, self.context, scene, self.tracked]

    @property
    def built_in(self) -> bool:
        return self.model is None or is_built_in(self.source.weights.path)

    @property
    def reads_text(self) -> bool:
        return bool(index_of(self.source.weights.path).get("text_encoder", [None])[0])


def sample_groups(
    generator: Generator,
    sources: Sequence[Source],
    draws: Draws,
    folder: Path,
    workers: int | None = None,
    scheduler: str | None = None,
) -> dict[str, list[Candidate]]:
    """Each source's clips, by its name. Only those that `folder` lacks are sampled."""
    store, made_by = Store(folder.absolute()), [SAMPLES_FORMAT, generator.identity, asdict(draws)]
    keyed = {hash_value([made_by, _inputs_of(each)])[:24]: each for each in sources}
    with store.claimed():
        if pending := [(key, each) for key, each in keyed.items() if store.result(key) is None]:
            print(f"Sampling {len(pending)} of {len(keyed)} cases, {draws.samples} each.", file=sys.stderr)
            job = partial(_sample, generator, draws, store, _large_files)
            with generator.source.executor(len(pending), workers, scheduler) as executor:
                for outcome in executor.run(job, pending, unit="case"):
                    if outcome.error is not None:
                        raise InputError(f"{outcome.item[1].name}: {outcome.error}")
    return {each.name: candidates_in(store.folder / key, store.result(key) or {}) for key, each in keyed.items()}


def candidates_in(folder: Path, record: dict[str, Any]) -> list[Candidate]:
    """The clips that `write_samples` wrote."""
    scene = record["scene"] if record["scene"] in (None, "billiards") else str(folder / record["scene"])
    return [Candidate(folder / name, record["prompt"], scene) for name in record["clips"]]


def _inputs_of(source: Source) -> list[Any]:
    beside = source.clip and npz_beside(source.clip)
    return [source.fingerprint, source.prompt, source.seed, hash_files(beside) if beside else None]


def _sample(generator: Generator, draws: Draws, store: Store, memo: Memo, item: tuple[str, Source]) -> None:
    from .sampler import write_samples  # keeps torch out of a process that only directs

    if store.result(item[0]) is not None:  # a worker that outlived a killed run may have filed it
        return
    adapter = generator.source.held(memo)
    if generator.built_in and generator.lora and draws.samples > 1:
        _merge_lora(adapter.denoisers()[0])
    with one_thread(), store.writing(item[0]) as (folder, record):
        record |= write_samples(adapter, generator, item[1], draws, folder)


def _merge_lora(denoiser: Any) -> None:
    """In so small a model, a LoRA's extra calls cost nearly as much as its layers do."""
    if getattr(denoiser, "peft_config", None):
        denoiser.fuse_lora()
        denoiser.unload_lora()
