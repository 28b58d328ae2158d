"""A measurement beside its target, as a row of a Markdown table."""

from dataclasses import dataclass

WIDTHS = (46, 11, 23, 5, 11, 6)


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, WIDTHS)) + " |"


HEADER = "\n".join([_row("Figure", "vitro", "Baseline", "Ratio", "Target", "Met"),
                    _row(*("-" * width for width in WIDTHS))])


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    target: str
    met: bool
    baseline: str = ""
    ratio: str = ""

    def row(self) -> str:
        verdict = "" if not self.target else "yes" if self.met else "MISSED"
        return _row(self.name, self.value, self.baseline, self.ratio, self.target, verdict)


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.1 else 0}f} ms"


def duration(name: str, seconds: float, peer: str, peer_seconds: float, at_most: float) -> Figure:
    ratio = seconds / peer_seconds
    return Figure(name, _milliseconds(seconds), f"<= {at_most:g}", ratio <= at_most,
                  f"{_milliseconds(peer_seconds)} {peer}", f"{ratio:.2f}")


def speed_up(name: str, seconds: float, peer: str, peer_seconds: float, at_least: float) -> Figure:
    factor = peer_seconds / seconds
    return Figure(name, _milliseconds(seconds), f"<= 1/{at_least:g}", factor >= at_least,
                  f"{_milliseconds(peer_seconds)} {peer}", f"1/{factor:.0f}")


def rate(name: str, per_second: float, peer: str, peer_rate: float, at_least: float) -> Figure:
    ratio = per_second / peer_rate
    return Figure(name, f"{per_second / 1e6:.0f} MB/s", f">= {at_least:g}", ratio >= at_least,
                  f"{peer_rate / 1e6:.0f} MB/s {peer}", f"{ratio:.2f}")


def size(name: str, count: float, at_most_mb: float) -> Figure:
    return Figure(name, f"{count / 1e6:.2f} MB", f"<= {at_most_mb:g} MB", count <= at_most_mb * 1e6)
