"""Draws docs/speed.svg from the ratios that the training and serving benchmarks saved."""

import json
import math
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from benchmarks.findings import RESULTS

CHART = Path(__file__).resolve().parents[1] / "docs" / "speed.svg"
_SECTIONS = {"training.json": "Training", "serving.json": "Serving"}
_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_MARGIN, _ROW, _PLOT, _FIGURES = 20, 24, 380, 130
_LETTER = 6.9  # a generous mean width, as the reader's font is not known
# The chart has its own background, so it reads the same on a light page and a dark one.
_PAPER, _INK, _FAINT, _RULE = "#ffffff", "#1f2328", "#59636e", "#d8dee4"
_MET, _MISSED = "#3b82c4", "#e8933a"


def draw(sections: dict[str, list[dict[str, Any]]]) -> str:
    entries = [entry for section in sections.values() for entry in section]
    numbers = [entry[key] for entry in entries for key in ("ratio", "target")]
    low = max((tick for tick in _TICKS if tick < min(numbers)), default=min(numbers) / 2)
    high = max(numbers) * 1.15
    left = _MARGIN + 12 + _LETTER * max(len(entry["work"]) for entry in entries)
    width = left + _PLOT + _FIGURES + _MARGIN

    def place(ratio: float) -> float:
        return left + _PLOT * math.log(ratio / low) / math.log(high / low)

    parts = [
        _text(_MARGIN, 32, "How many times as fast as its peer whytree is", size=16, weight="bold"),
        _text(_MARGIN, 52, "A log scale. The black mark is the target; an orange bar misses it.", _FAINT),
    ]
    y = 60
    for title, section in sections.items():
        y += _ROW + 4
        parts.append(_text(_MARGIN, y, title, size=14, weight="bold"))
        for tick in (tick for tick in _TICKS if low <= tick <= high):
            parts.append(_text(place(tick), y, f"{tick:g}×", _FAINT, size=11, anchor="middle"))
            parts.append(_box(place(tick) - 0.5, y + 6, 1, len(section) * _ROW + 2, _RULE))
        for entry in section:
            y += _ROW
            parts += _bar(entry, y, left, place)
        y += 10
    height = y + _MARGIN - 6
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0f}" height="{height}" '
            f'viewBox="0 0 {width:.0f} {height}" font-family="Helvetica, Arial, sans-serif">',
            "<title>whytree's speed as a multiple of its peers', with the targets</title>",
            f'<rect x="0.5" y="0.5" width="{width - 1:.0f}" height="{height - 1}" rx="8" fill="{_PAPER}" '
            f'stroke="{_RULE}"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _bar(entry: dict[str, Any], y: float, left: float, place: Callable[[float], float]) -> list[str]:
    ratio, target, right = entry["ratio"], entry["target"], left + _PLOT
    return [
        _text(_MARGIN, y, entry["work"]),
        _box(left, y - 11, place(ratio) - left, 13, _MET if ratio >= target else _MISSED),
        _box(place(target) - 1.25, y - 14, 2.5, 19, _INK),
        _text(right + 52, y, f"{ratio:.{2 if ratio < 2 else 1}f}×", weight="bold", anchor="end"),
        _text(right + 62, y, f"target {target:g}×", _FAINT, size=12),
    ]


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def _text(
    x: float,
    y: float,
    words: str,
    colour: str = _INK,
    *,
    size: int = 13,
    weight: str = "normal",
    anchor: str = "start",
) -> str:
    style = f'fill="{colour}" font-size="{size}" font-weight="{weight}" text-anchor="{anchor}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def main() -> None:
    if absent := [name for name in _SECTIONS if not (RESULTS / name).exists()]:
        raise SystemExit(f"{RESULTS} has no {' or '.join(absent)}. Run `make bench`.")
    sections = {
        title: json.loads((RESULTS / name).read_text())["ratios"] for name, title in _SECTIONS.items()
    }
    CHART.write_text(draw(sections), encoding="utf-8")
    print(f"Drew {CHART}")


if __name__ == "__main__":
    main()
