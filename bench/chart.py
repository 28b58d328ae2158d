"""Start times as a Markdown table, and as an SVG that reads on a light page and on a dark one."""

from dataclasses import dataclass

WIDTH, ROW, LEFT, LONGEST = 640, 26, 96, 440


@dataclass(frozen=True)
class Bar:
    name: str
    median_ms: float
    p99_ms: float
    peak_bytes: int


def table(bars: list[Bar]) -> str:
    return "\n| | Median | 99th percentile | Peak memory |\n|---|---|---|---|\n" + "".join(
        f"| {bar.name} | {bar.median_ms:.1f} ms | {bar.p99_ms:.1f} ms "
        f"| {bar.peak_bytes / 1e6:.1f} MB |\n" for bar in bars)


def draw(bars: list[Bar]) -> str:
    scale = LONGEST / max(bar.median_ms for bar in bars)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
             f'height="{ROW * (len(bars) + 1) + 4}" font-family="sans-serif" font-size="14" '
             'fill="#768390">',
             f'<text x="{LEFT}" y="16">Median time to run /bin/true in a fresh sandbox</text>']
    for row, bar in enumerate(sorted(bars, key=lambda each: each.median_ms), 1):
        top, length = row * ROW, bar.median_ms * scale
        colour = "#2f81f7" if bar.name == "vitro" else "#9ea7b0"
        lines += [f'<text x="{LEFT - 8}" y="{top + 15}" text-anchor="end">{bar.name}</text>',
                  f'<rect x="{LEFT}" y="{top}" width="{length:.1f}" height="20" fill="{colour}"/>',
                  f'<text x="{LEFT + length + 6:.1f}" y="{top + 15}">{bar.median_ms:.1f} ms</text>']
    return "\n".join([*lines, "</svg>\n"])
