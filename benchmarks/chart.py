"""Draws gains as bars on a logarithmic scale, from a line at 1."""

from __future__ import annotations

from html import escape
from math import ceil, floor, log2

ROW, TOP, LABELS, PLOT, MARGIN = 20, 50, 220, 440, 50


def bar_chart(title: str, gains: dict[str, float]) -> str:
    lowest, highest = min(floor(log2(min(gains.values()))), 0), max(ceil(log2(max(gains.values()))), 1)
    bottom = TOP + ROW * len(gains)

    def across(gain: float) -> float:
        return round(LABELS + PLOT * (log2(gain) - lowest) / (highest - lowest), 1)

    parts = [f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>']
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{across(tick)} {TOP - 4}V{bottom}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{across(tick)}" y="{TOP - 9}" text-anchor="middle">{tick:g}</text>')
    for row, (name, gain) in enumerate(sorted(gains.items(), key=lambda item: -item[1])):
        top, (left, right) = TOP + ROW * row, sorted([across(1), across(gain)])
        parts.append(f'<text x="{LABELS - 8}" y="{top + 13}" text-anchor="end">{escape(name)}</text>')
        parts.append(f'<rect x="{left}" y="{top + 2}" width="{right - left:.1f}" height="{ROW - 6}" fill="#2b6cb0"/>')
        parts.append(f'<text x="{right + 5}" y="{top + 13}">{gain:.1f}</text>')
    size = f'width="{LABELS + PLOT + MARGIN}" height="{bottom + 10}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
