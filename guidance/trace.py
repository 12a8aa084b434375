"""The record of what guidance did."""

from dataclasses import dataclass, field, replace


@dataclass
class Update:
    """One change to one case's noisy latent. Errors are penalised rollout errors of `frame`, in world units."""

    case: int  # place in the batch
    step: int
    loss: float  # before the update
    strength: float
    source: int | None = None  # these four are for methods that aim at one frame
    frame: int | None = None
    error_before: float | None = None
    error_after: float | None = None
    measurable_after: bool | None = None  # whether the source was still usable


@dataclass
class Trace:
    """Every update, and the denoiser calls of the whole run, the pipeline's own included."""

    updates: list[Update] = field(default_factory=list)
    denoiser_calls: int = 0
    _reasons: dict[int | None, str] = field(default_factory=dict, repr=False)

    def count_call(self) -> None:
        self.denoiser_calls += 1

    def note(self, reason: str, case: int | None = None) -> None:
        """Say why a case, or all of them, got no update just now."""
        self._reasons[case] = reason

    @property
    def idle_reason(self) -> str | None:
        """Why nothing was applied; None if something was."""
        return None if self.updates else next(reversed(self._reasons.values()), "the pipeline was not run")

    def of_case(self, case: int) -> Trace:
        """The part that concerns one case of the batch."""
        updates = [replace(update, case=0) for update in self.updates if update.case == case]
        reasons = {key: self._reasons[key] for key in (None, case) if key in self._reasons}
        return Trace(updates, self.denoiser_calls, reasons)

    def audit(self) -> dict[str, float | None]:
        """The share of updates after which the chosen source's own error fell: of all, and of those measurable."""
        outcomes = [
            (update.error_after < update.error_before, bool(update.measurable_after))
            for update in self.updates
            if update.error_before is not None and update.error_after is not None
        ]
        measurable = [fell for fell, usable in outcomes if usable]
        return {
            "audited": len(outcomes),
            "improved": sum(measurable) / len(outcomes) if outcomes else None,
            "improved_of_measurable": sum(measurable) / len(measurable) if measurable else None,
        }
