"""Scenes as editable TOML files."""

import base64
import os
import textwrap
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..runs import write_text
from ..video.source import MOST_SIDE
from .billiards import billiards
from .conditions import box_scene
from .look import HIDDEN, Look
from .npz import npz_scene
from .scene import OPEN_WALLS, SIDES, Laws, Pendulum, Scene, Surface, check_laws, check_view

FORMAT = 2  # format 1 had no view, friction, surfaces or pendulums
SceneSource = Scene | str | os.PathLike


def save_scene(scene: Scene, path: str | os.PathLike) -> None:
    """Write one self-contained file that `load_scene` reads."""
    write_text(path, scene_toml(scene))


def scene_toml(scene: Scene) -> str:
    laws, look = scene.laws, scene.look
    walls = [_text(wall) if np.isfinite(wall) else '"open"' for wall in laws.walls]
    balls = zip(look.colors.tolist(), look.radii / scene.pixels_per_unit, laws.radii, laws.masses, strict=True)
    return "\n".join([
        "# A physcorr scene. Lengths are world units and times are seconds; y points down from the top left corner.",
        f"format = {FORMAT}",
        f"world_size = {_text(scene.world_size)}  # what the picture spans",
        f"fps = {_text(scene.fps)}",
        f"context = {scene.context}  # leading frames that are not scored",
        *([f'view = "{scene.view}"'] if scene.view else []),
        "\n[laws]",
        f"gravity = {_text(laws.gravity)}",
        f"restitution = {_text(laws.restitution)}  # between balls, 0 to 1",
        f"wall_restitution = {_text(laws.wall_restitution)}",
        f"drag = {_text(laws.drag)}  # velocity decays as exp(-drag * t)",
        f"friction = {_text(laws.friction)}  # the deceleration of a rolling ball",
        '\n[walls]  # each a coordinate, or "open"',
        *(f"{side} = {wall}" for side, wall in zip(SIDES, walls, strict=True)),
        *(f"\n[[surfaces]]\nfrom = {_text(ends[:2])}\nto = {_text(ends[2:])}" for ends in laws.surfaces),
        *(
            f"\n[[pendulums]]\nball = {ball}  # counted from 0\npivot = {_text((x, y))}\nlength = {_text(length)}"
            for ball, x, y, length in laws.pendulums
        ),
        *(
            f"\n[[balls]]\ncolor = {color}\nradius = {_text(drawn)}\n"
            f"collision_radius = {_text(radius)}\nmass = {_text(mass)}"
            for color, drawn, radius, mass in balls
        ),
        "\n[look]",
        f"size = {list(look.size)}  # pixels",
        f"softness = {_text(look.softness)}  # pixels over which a ball's edge fades",
        f"threshold = {_text(look.threshold)}  # RGB distance from the background at which a pixel is foreground",
        f"hollow = {str(look.hollow).lower()}  # whether the balls are rings, or have numbers or other markings",
        "# An RGB colour, or a base64 PNG that is transparent where captions hide the balls.",
        f"background = {_background_text(look)}\n",
    ])  # fmt: skip


def _text(value: Any) -> str:
    return f"[{', '.join(map(_text, value))}]" if np.ndim(value) else repr(float(f"{value:.7g}") + 0.0)


def _background_text(look: Look) -> str:
    if (look.backdrop == (*look.background[0, 0], 0)).all():
        return str(look.background[0, 0].tolist())
    picture = np.dstack(
        [look.background[..., ::-1], np.where(look.backdrop[..., 3] == HIDDEN, 0, 255).astype(np.uint8)]
    )
    code = base64.b64encode(cv2.imencode(".png", picture)[1].tobytes()).decode()
    return '"""\n' + "\n".join(code[start : start + 120] for start in range(0, len(code), 120)) + '\n"""'


def load_scene(source: SceneSource) -> Scene:
    """The scene named "billiards", that of a TOML file, or the constants of an NPZ file."""
    if isinstance(source, Scene):
        return source
    if source == "billiards":
        return billiards()
    path = Path(source)
    if path.suffix.lower() == ".npz":
        return npz_scene(path)
    if not path.is_file():
        raise InputError(f"{path}: no such scene file; give 'billiards', or a file that 'physcorr scene' wrote")
    try:
        return _parse(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the scene as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(top: dict[str, Any]) -> Scene:
    _table(top, "the file", "format world_size fps context view laws walls surfaces pendulums balls look")
    if "format" not in top:
        raise InputError("not a scene: it has no format line; write the file with 'physcorr scene'")
    if _numbers(top, "format") not in range(1, FORMAT + 1):
        raise InputError(f"format must be 1 to {FORMAT}, not {top['format']}; write the file with 'physcorr scene'")
    laws = _table(top.get("laws", {}), "[laws]", "gravity restitution wall_restitution drag friction")
    walls = _table(top.get("walls", {}), "[walls]", " ".join(SIDES))
    look = _table(top.get("look", {}), "[look]", "size softness threshold hollow background")
    if not isinstance(top.get("balls"), list):
        raise InputError("there are no balls; add a [[balls]] table for each")
    balls = _tables(top, "balls", "color radius collision_radius mass")
    radii = np.array([_numbers(ball, "radius") for ball in balls])
    colors = np.array([_numbers(ball, "color", count=3) for ball in balls])
    world, context = _numbers(top, "world_size", count=2), _numbers(top, "context", Scene.context)
    width, height = map(int, _numbers(look, "size", count=2))
    if not 0 < min(width, height) <= max(width, height) <= MOST_SIDE:
        raise InputError(f"size must be two numbers of pixels from 1 to {MOST_SIDE}")
    if context < 1 or context % 1:
        raise InputError("context must be a whole number of frames, 1 or more")
    scene = box_scene(radii, colors, world, _numbers(top, "fps"), 0.0, width)
    if abs(scene.look.size[1] - height) > 1.5:
        raise InputError(f"world_size {list(world)} and size {[width, height]} have different shapes; make them agree")
    sides = zip(SIDES, scene.laws.walls, OPEN_WALLS, strict=True)
    left, top_wall, right, bottom = (far if walls.get(s) == "open" else _numbers(walls, s, at) for s, at, far in sides)
    rules = Laws(
        np.array([_numbers(ball, "collision_radius", ball["radius"]) for ball in balls]),
        np.array([_numbers(ball, "mass", 1) for ball in balls]),
        (left, top_wall, right, bottom),
        _numbers(laws, "gravity", [0, 0], count=2),
        _numbers(laws, "restitution", 1),
        _numbers(laws, "wall_restitution", 1),
        _numbers(laws, "drag", 0),
        _numbers(laws, "friction", 0),
        tuple(
            Surface(*_numbers(ends, "from", count=2), *_numbers(ends, "to", count=2))
            for ends in _tables(top, "surfaces", "from to")
        ),
        tuple(map(_pendulum, _tables(top, "pendulums", "ball pivot length"))),
    )
    softness, threshold = _numbers(look, "softness", Look.softness), _numbers(look, "threshold", Look.threshold)
    if not (1 <= softness <= 100 and 1 <= threshold <= 400):
        raise InputError("softness must be from 1 to 100, and threshold from 1 to 400")
    if not isinstance(hollow := look.get("hollow", False), bool):
        raise InputError("hollow must be true or false")
    background, overlay = _background(look, width, height)
    picture = Look(background, scene.look.colors, scene.look.radii, softness, threshold, overlay, hollow)
    view = check_view(top.get("view"))
    return replace(scene, look=picture, laws=check_laws(rules), context=int(context), origin="file", view=view)


def _pendulum(table: dict[str, Any]) -> Pendulum:
    ball, (x, y) = _numbers(table, "ball"), _numbers(table, "pivot", count=2)
    if ball % 1:
        raise InputError(f"a pendulum's ball must be a whole number, counted from 0, not {ball:g}")
    return Pendulum(int(ball), x, y, _numbers(table, "length"))


def _tables(top: dict[str, Any], name: str, keys: str) -> list[dict[str, Any]]:
    if not isinstance(tables := top.get(name, []), list):
        raise InputError(f"{name} must be a list; write a [[{name}]] table for each")
    return [_table(table, f"[[{name}]]", keys) for table in tables]


def _table(table: Any, name: str, keys: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table with the keys {', '.join(keys.split())}")
    for key in table.keys() - keys.split():
        raise InputError(f"{name} has the unknown key {key!r}; its keys are {', '.join(keys.split())}")
    return table


def _numbers(table: dict[str, Any], key: str, default: Any = None, count: int = 0) -> Any:
    """One finite number, or a tuple of `count`."""
    value = table.get(key, default)
    if value is None:
        raise InputError(f"{key} is missing; add it")
    items = value if count and isinstance(value, list) else [value]
    if len(items) != max(count, 1) or not all(type(item) in (int, float) and abs(item) < 1e12 for item in items):
        wanted = f"a list of {count} numbers" if count else "a number" + ' or "open"' * (key in SIDES)
        wanted += ", without quotes" * (key not in SIDES and any(isinstance(item, str) for item in items))
        raise InputError(f"{key} must be {wanted}, not {textwrap.shorten(repr(value), 60)}")
    return tuple(map(float, items)) if count else float(value)


def _background(look: dict[str, Any], width: int, height: int) -> tuple[np.ndarray, np.ndarray | None]:
    if not isinstance(look.get("background"), str):
        color = _numbers(look, "background", [0, 0, 0], count=3)
        if not 0 <= min(color) <= max(color) <= 255:
            raise InputError("the background's colour must be three numbers from 0 to 255")
        return np.full((height, width, 3), color, np.uint8), None
    try:
        picture = cv2.imdecode(np.frombuffer(base64.b64decode(look["background"]), np.uint8), cv2.IMREAD_UNCHANGED)
    except ValueError, cv2.error:
        picture = None
    if picture is None or picture.shape != (height, width, 4) or picture.dtype != np.uint8:
        raise InputError(f"background must be [R, G, B], or the {width}x{height} picture that 'physcorr scene' wrote")
    return np.ascontiguousarray(picture[..., 2::-1]), picture[..., 3] == 0
