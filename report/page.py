"""One HTML page that needs no network: findings, sortable tables, plots, a heat map, and clips that play in step."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import jinja2

from ..runs import plain, write_text
from .tables import Row, columns_of, format_value

_EMBEDDED_BYTES = 48 << 20  # past this, further clips and plots are linked, and the page must stay beside them
_MEDIA_TYPES = {".mp4": "video/mp4", ".png": "image/png"}


@dataclass(frozen=True)
class Showing:
    """Clips to play side by side, and what to show under them."""

    name: str
    clips: dict[str, Path]  # by caption
    plot: Path | None = None
    lines: Sequence[str] = ()
    updates: Sequence[int] = ()  # the target frame of each guidance update, in order


@dataclass(frozen=True)
class HeatMap:
    """Signed values by row and column: below zero is good. A cell that has a showing opens it."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: dict[tuple[str, str], tuple[float, int]]  # (row, column): the value, and its showing's index


@dataclass(frozen=True)
class Page:
    """What a page holds, in its order. All text is shown as text."""

    title: str
    findings: Sequence[str]
    tables: dict[str, Sequence[Row]]  # by heading
    showings: Sequence[Showing]
    plots: dict[str, bytes] = field(default_factory=dict)  # PNG, by heading
    heat_map: HeatMap | None = None
    notes: Sequence[str] = ()
    opening: int = 0  # the showing that plays first


def write_page(path: Path, page: Page) -> None:
    """Write the page atomically, with its clips and plots inside it as far as they fit."""
    files = dict.fromkeys(file for showing in page.showings for file in (*showing.clips.values(), showing.plot) if file)
    index = {file: number for number, file in enumerate(files)}
    room, media = _EMBEDDED_BYTES, []
    for file in files:
        room -= file.stat().st_size
        link = quote(os.fsencode(os.path.relpath(file, path.parent)))
        media.append(_data_url(file.read_bytes(), file.suffix) if room >= 0 else link)
    showings = [
        {
            "clips": [[caption, index[file]] for caption, file in showing.clips.items()],
            "plot": showing.plot and index[showing.plot],
            "lines": showing.lines,
            "updates": showing.updates,
        }
        for showing in page.showings
    ]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page_parts")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(
        page=page,
        data=plain({"showings": showings, "media": media, "opening": page.opening}),
        plots={heading: _data_url(png, ".png") for heading, png in page.plots.items()},
        heat_scale=max((abs(value) for value, _ in page.heat_map.cells.values()), default=0) if page.heat_map else 0,
        columns_of=columns_of,
        shown=format_value,
    )
    write_text(path, html)


def _data_url(content: bytes, suffix: str) -> str:
    return f"data:{_MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"
