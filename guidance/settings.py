"""Each method's settings: the one list that Python, the command line and sweeps all read. Imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar

from ..errors import InputError
from .window import Strengths, Window

_LAST_READING = 0.8  # of the way through the active steps


def _setting(default: Any, kind: type | tuple[str, ...], about: str, least: float = 0, most: float = 1e9) -> Any:
    """`kind` is int, float, list (of floats), or the allowed words."""
    return field(default=default, metadata={"kind": kind, "about": about, "least": least, "most": most})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """No settings at all; checks those of its subclasses."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.metadata and not (value is None and setting.default is None):
                object.__setattr__(self, setting.name, _checked(setting.name, value, **setting.metadata))

    def check(self, steps: int) -> None:
        """Raise if these settings cannot run in that many sampler steps."""


def _checked(name: str, value: Any, kind: type | tuple[str, ...], about: str, least: float, most: float) -> Any:
    if isinstance(kind, tuple):
        if value in kind:
            return value
        raise InputError(f"{name} must be one of {', '.join(kind)}, not {value!r}")
    if kind is list:
        if isinstance(value, list | tuple) and value:
            return tuple(_checked(name, each, float, about, least, most) for each in value)
        raise InputError(f"{name} must be a list of numbers, not {value!r}")
    wanted, words = (Integral, "a whole number") if kind is int else (Real, "a number")
    if isinstance(value, wanted) and not isinstance(value, bool) and least <= float(value) <= most:
        return kind(value)
    raise InputError(f"{name} must be {words} from {least} to {most:,.0f}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class WindowedSettings(Settings):
    start_step: int | None = _setting(None, int, "the first active step (a share of the steps, by method)")
    end_step: int | None = _setting(None, int, "the last active step (the last that the method may touch)")
    may_be_idle: bool = False  # for sweep cells whose window is declared out of reach

    opens_at: ClassVar[float] = 0.5
    spares_last: ClassVar[bool] = False

    @property
    def window(self) -> Window:
        return Window(self.start_step, self.end_step, self.opens_at, self.spares_last, self.may_be_idle)

    def check(self, steps: int) -> None:
        self.window.steps(steps)


@dataclass(frozen=True, kw_only=True)
class TrajectorySettings(WindowedSettings):
    weight: float = _setting(1.0, float, "the size of each correction")
    corrections: int | None = _setting(
        None,
        int,
        "corrections at each active step that run the denoiser again (at the last only: up to a fifth of the steps)",
    )
    readings: int = _setting(3, int, "the most times that the model's estimate is decoded and planned", least=1)
    velocity: Sequence[float] | None = _setting(
        None, list, "ask for a start of X,Y radii a second, for each ball from the left; y is down", -1e5, 1e5
    )
    gravity: float | None = _setting(None, float, "ask for this gravity, in radii/s^2", most=1e5)
    restitution: float | None = _setting(None, float, "ask for this restitution", most=1)

    opens_at: ClassVar[float] = 0.6
    # Euler's last step returns x0, so correcting it would only output the target.
    spares_last: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.velocity is not None and len(self.velocity) % 2:
            raise InputError(f"velocity must be X,Y, or such a pair for each ball, not {len(self.velocity)} numbers")

    def corrections_over(self, active: range) -> dict[int, int]:
        """The most extra runs of the denoiser at each active step. What the last leaves undone stays in the clip."""
        if self.corrections is not None:
            return dict.fromkeys(active, self.corrections)
        return {step: len(active) // 2 + 1 if step == active[-1] else 0 for step in active}

    def readings_over(self, active: range) -> set[int]:
        """The steps at which the estimate may be read: evenly spread, with time left to act on the last."""
        span = _LAST_READING * (len(active) - 1) / max(self.readings - 1, 1)
        return {active[round(span * turn)] for turn in range(self.readings if active else 0)}


@dataclass(frozen=True, kw_only=True)
class DirectSettings(WindowedSettings):
    cap: int = _setting(50, int, "the most updates at one step")
    horizon: int = _setting(1, int, "frames from the source to the target", least=1)
    tie_seed: int = _setting(0, int, "breaks ties between sources", most=2**31 - 1)
    size: str = _setting("sqrt-loss", ("sqrt-loss", "fixed"), "whether a correction grows with the root of the loss")
    entries: str = _setting("future", ("future", "target"), "update all future slices, or the target's only")
    loss: str = _setting("latent", ("latent", "pixels", "moments"), "what is compared with the reference")
    reference: str = _setting("redrawn", ("redrawn", "decoded"), "where the reference's unchanged frames come from")

    def strengths_over(self, active: range) -> dict[int, float]:
        """The strength at each active step."""
        return Strengths().over(active)

    def check(self, steps: int) -> None:
        self.strengths_over(self.window.steps(steps))


@dataclass(frozen=True, kw_only=True)
class SmallestErrorSettings(DirectSettings):
    threshold: float = _setting(0.5, float, "skip errors under this factor of the step's first smallest error")
    strength: float = _setting(Strengths.first, float, "the strength at the first active step")
    end_strength: float = _setting(Strengths.last, float, "where the strength ramp ends")
    final_strength: float | None = _setting(None, float, "replaces the last active step's strength only")
    schedule: str = _setting("linear", ("linear", "constant"), "ramp the strength, or hold the first")
    strengths: Sequence[float] | None = _setting(None, list, "a strength for each active step, in place of a ramp")

    def strengths_over(self, active: range) -> dict[int, float]:
        last = self.end_strength if self.schedule == "linear" else self.strength
        return Strengths(self.strength, last, self.final_strength, self.strengths).over(active)


@dataclass(frozen=True, kw_only=True)
class LargestErrorSettings(DirectSettings):
    cap: int = _setting(12, int, "the most updates at one step")
    trials: Sequence[float] = _setting((0.1, 0.03, 0.01, 0.003), list, "strengths to try in turn")

    opens_at: ClassVar[float] = 0.8


@dataclass(frozen=True, kw_only=True)
class OracleSettings(WindowedSettings):
    strength: float = _setting(12.0, float, "the strength at every active step")

    opens_at: ClassVar[float] = 0.0


@dataclass(frozen=True, kw_only=True)
class BestOfSettings(Settings):
    samples: int = _setting(8, int, "unguided samples to choose among", least=1, most=256)
