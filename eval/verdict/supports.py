"""Whether a fixed surface can be what turned a ball: one that the picture shows, or one that must be assumed."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .observed import DOWN, Observed, Span

_BORDER_NORMALS = (1, 1j, -1, -1j)
_FRICTION_CONE = np.cos(np.radians(55))  # an impulse lies this near to its surface's normal
_TILTS = np.exp(1j * np.radians([0, -8, 8, -17, 17, -28, 28, -40, 40]))
_ALONG, _DEPTHS = np.linspace(-2, 2, 13), np.linspace(0.2, 2.0, 13)  # radii: where an edge is sought
_EDGE = 10.0  # levels across an edge, along nearly all of its length
_TEXTURE = 1.5  # times the usual step thereabouts, which an edge must also exceed
_GIVE = 0.5, 1.2  # radii by which a ball may seem to sink into a wall, and into a floor that is seen from above it
_LEVEL = np.cos(np.radians(12))  # an unseen wall is taken to be upright or level


class Contact(NamedTuple):
    span: Span
    place: complex  # of the ball's centre
    push: complex  # the impulse's direction, of length 1
    leaving: complex  # the ball's velocity afterwards
    speed_error: float
    place_error: float


@dataclass(frozen=True, eq=False)
class Supports:
    """One clip's surfaces. `shown` marks the contacts at which the picture has one; `assumed` lists the others."""

    seen: Observed
    falls: bool  # whether gravity acts in the picture
    shown: np.ndarray  # (T, N)
    assumed: list[Contact] = field(default_factory=list)

    def holds(self, contact: Contact, strict: bool) -> bool:
        """Whether a surface may have given the impulse. An unseen one is assumed where no ball disproves it; if
        `strict`, only a level floor is.
        """
        if self._is_at_border(contact) or self._is_seen(contact, normals := self._normals(contact)):
            return True
        strict = strict and self.seen.sim.supports is None  # a fit to saved tracks could not see the walls
        unknown = not self.seen.flat[contact.span.ball] or self.seen.foreign
        for normal in normals:
            floor = self.falls and dot(normal, -DOWN) > _FRICTION_CONE
            level = max(abs(normal.real), abs(normal.imag)) > _LEVEL
            likely = (floor and level) if strict else (floor or level)
            if (unknown and not strict) or (likely and not self._is_crossed(contact, normal, np.inf)):
                self.assumed.append(contact)
                return True
        return False

    def backs(self, contact: Contact) -> bool:
        """Whether a surface that is seen, or a floor, may have taken part in a collision between balls."""
        floor = self.falls and dot(contact.push, -DOWN) > _FRICTION_CONE and not self._is_crossed(contact, -DOWN, 1.0)
        return floor or self._is_at_border(contact) or self._is_seen(contact, self._normals(contact))

    def _normals(self, contact: Contact) -> list[complex]:
        """Those of the surfaces that could have given the impulse."""
        normals = (contact.push * _TILTS).tolist()
        normals += [each for each in _BORDER_NORMALS if dot(contact.push, each) > _FRICTION_CONE]  # as in a corner
        if not self.seen.flat[contact.span.ball]:
            return normals  # in perspective, a ball may pass in front of the place where it bounced
        return [each for each in normals if self._stops(contact, each) and not self._is_crossed(contact, each, 1.0)]

    def _is_seen(self, contact: Contact, normals: list[complex]) -> bool:
        ball, first, last = contact.span
        shown = bool(normals) and self._is_shown(contact, np.array(normals))
        self.shown[self.seen.frames[first : last + 1], ball] |= shown
        return shown

    def _is_at_border(self, contact: Contact) -> bool:
        reach = 1.5 * self.seen.radii[contact.span.ball] + contact.place_error
        return any(
            margin < reach and dot(contact.push, normal) > _FRICTION_CONE and self._stops(contact, normal)
            for margin, normal in zip(
                self.seen.margins(contact.place, contact.span.first), _BORDER_NORMALS, strict=True
            )
        )

    def _stops(self, contact: Contact, normal: complex) -> bool:
        return dot(contact.leaving, normal) > -contact.speed_error

    def _is_crossed(self, contact: Contact, normal: complex, width: float) -> bool:
        """Whether any ball is ever inside the surface, which reaches `width` radii to each side."""
        radius = self.seen.radii[contact.span.ball]
        give = _GIVE[1] if self.falls and dot(normal, -DOWN) > _LEVEL else _GIVE[0]
        offsets = (self.seen.places - contact.place + radius * normal) / normal
        depths, aside = self.seen.radii - offsets.real - contact.place_error, np.abs(offsets.imag)
        inside = (depths > give * radius + 0.1 * aside) & (aside < width * radius) & (depths < 3 * width * radius)
        return bool(inside.sum() > 1)

    def _is_shown(self, contact: Contact, normals: np.ndarray) -> bool:
        """Whether the background has a straight edge beside the ball, across one of these normals."""
        sim, (ball, first, last) = self.seen.sim, contact.span
        if sim.tracks is None:
            return sim.supports is not None and bool(sim.supports[self.seen.frames[first : last + 1], ball].any())
        picture, radius = sim.scene.look.background, self.seen.radii[ball]
        depths = _DEPTHS * radius + contact.place_error * np.linspace(-1, 1, len(_DEPTHS))
        points = contact.place + normals[:, None, None] * (1j * radius * _ALONG - depths[:, None])
        rows, columns = points.imag.clip(0, len(picture) - 1), points.real.clip(0, picture.shape[1] - 1)
        colors = picture[rows.astype(int), columns.astype(int)].astype(np.float32)
        steps = colors[:, 2:] - colors[:, :-2]
        usual = steps.mean(axis=2, keepdims=True)
        along = (steps * usual).sum(axis=3) / (np.linalg.norm(usual, axis=3) + 1)
        texture = _TEXTURE * np.median(np.linalg.norm(steps[0], axis=2))
        return bool((np.sort(along, axis=2)[..., 2] > _EDGE + texture).any())


def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag
