"""The settings of pairs, training and rounds, and the two recipes that fill them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True)
class Draws:
    """How each case is sampled."""

    samples: int = 4
    pair_steps: int | None = None  # sampler steps, if fewer than the model's
    shared_noise: float = 0.0  # the correlation between their starting latents
    guided: bool = False  # add one sample under trajectory guidance

    def __post_init__(self) -> None:
        if not 0 <= self.shared_noise < 1:
            raise InputError(f"--shared-noise must be from 0 to under 1, not {self.shared_noise}")


@dataclass(frozen=True)
class Weighting:
    alpha: float = 1.0
    weight_cap: float = 10.0  # times the median weight

    def __post_init__(self) -> None:
        if not (0 <= self.alpha <= 10 and self.weight_cap >= 1):
            raise InputError("--alpha must be from 0 to 10, and --weight-cap at least 1")


@dataclass(frozen=True)
class Training:
    train_steps: int = 2000
    batch: int = 4  # pairs, on each process
    accumulation: int = 1
    learning_rate: float = 5e-6
    decay: float = 0.0  # the last share of the steps, over which the rate falls evenly to 0
    beta: float | None = None  # 500 for a flow model, and 5000 for any other
    supervised: float = 0.0  # the weight of the winner's own error
    objective: str = "dpo"  # or "winners": plain supervised tuning
    reference: str = "base"  # the model with its LoRA off; or "start", with the LoRA that training starts from
    local: bool = False  # a preference for each ball and frame, among all of a group's samples
    levels: Sequence[float] = (0.0, 1.0)  # of noise, sigma / (signal + sigma), drawn evenly
    rank: int = 16
    targets: Sequence[str] | None = None
    validation_cases: int = 8
    validations: int = 8
    mixed_precision: str | None = None  # as the model's own weights
    gradient_checkpointing: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.levels[0] < self.levels[1] <= 1:
            raise InputError("--levels takes a lower and a higher noise level, from 0 to 1")
        if not 0 <= self.decay <= 1:
            raise InputError(f"--decay must be from 0 to 1, not {self.decay}")
        if not 0 <= self.supervised < float("inf"):
            raise InputError(f"--supervised must be 0 or more, not {self.supervised}")


@dataclass(frozen=True)
class Recipe:
    """Each round samples `cases` new cases from the model as tuned so far, and trains the same LoRA further."""

    cases: int = 108
    rounds: int = 1
    draws: Draws = Draws()
    weighting: Weighting = Weighting()
    training: Training = Training()


RECIPES = {
    "paper": Recipe(),
    "built-in": Recipe(
        cases=144,
        rounds=5,
        draws=Draws(pair_steps=20, shared_noise=0.94),
        weighting=Weighting(alpha=0),
        training=Training(
            train_steps=200,
            batch=1,
            accumulation=3,
            learning_rate=1e-3,
            decay=0.5,
            beta=60,
            reference="start",
            local=True,
            levels=(0.5, 0.92),
            validation_cases=48,
            validations=1,
        ),
    ),
}
