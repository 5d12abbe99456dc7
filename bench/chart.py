"""The README's chart: tosart's speed as a multiple of the fastest peer's, for each model."""

from __future__ import annotations

import math
import statistics
from html import escape

from .engines import ENGINES
from .report import Results, threads_text

WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 800, 200, 150, 84, 12, 9
COLOURS = ("#1f6feb", "#8ab8f8", "#0b3d91", "#c3dbfc")


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'


def _bar(x: float, y: float, width: float, series: int) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR - 1}" fill="{COLOURS[series % len(COLOURS)]}"/>'


def svg(results: Results) -> str:
    series = {threads: ratios for threads in results.threads if (ratios := results.against_best(threads))}
    if not series:
        raise SystemExit("the chart needs times for tosart and for a peer")
    first = next(iter(series.values()))
    models = sorted(first, key=first.__getitem__, reverse=True)
    longest = max(1, math.ceil(2 * max(max(ratios.values()) for ratios in series.values())) / 2)
    unit = (WIDTH - LEFT - RIGHT) / longest
    row = BAR * len(series) + GAP
    bottom = TOP + row * len(models)
    machine = results.machine

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}" role="img" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#24292f">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(
            16, 26, "tosart's speed as a multiple of the fastest other engine's", 'font-size="16" font-weight="bold"'
        ),
        _text(16, 44, f"{machine['processor']}, {machine['instructions']}. Longer is better.", 'fill="#57606a"'),
    ]
    for index, (threads, ratios) in enumerate(series.items()):
        mean = statistics.geometric_mean(ratios.values())
        parts.append(_bar(LEFT + 240 * index, 57, BAR, index))
        parts.append(_text(LEFT + 240 * index + 18, 67, f"{threads_text(threads)}: geometric mean {mean:.2f}"))
        for position, model in enumerate(models):
            if model in ratios:
                y = TOP + position * row + index * BAR
                label = f"{ratios[model]:.2f} × {ENGINES[results.best_peer(model, threads) or ''].title}"
                parts.append(_bar(LEFT, y, ratios[model] * unit, index))
                parts.append(_text(LEFT + max(1, ratios[model]) * unit + 5, y + BAR - 3, label, 'font-size="10"'))
    for position, model in enumerate(models):
        parts.append(_text(LEFT - 8, TOP + position * row + (row - GAP) / 2 + 4, model, 'text-anchor="end"'))
    parts.append(f'<path d="M{LEFT + unit:.1f} {TOP - 5}V{bottom}" stroke="#24292f" stroke-dasharray="3 3"/>')
    parts.append(_text(LEFT + unit, bottom + 16, "as fast as the fastest other engine", 'text-anchor="middle"'))
    return "\n".join([*parts, "</svg>\n"])
