"""Prints measurements as the rows of a Markdown table, and judges them by their targets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import median

OURS = "blackstart"
Samples = Sequence[float]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(samples: Samples) -> str:
    """The median, then the least and the most."""
    ends = f" ({number(min(samples))} to {number(max(samples))})" if len(samples) > 1 else ""
    return number(median(samples)) + ends


class Table:
    def __init__(self) -> None:
        self.missed: list[str] = []
        print("| Measure | blackstart | Peers | Target |\n|---|---|---|---|", flush=True)

    def add(self, measure: str, ours: Samples, peers: Mapping[str, Samples] | None = None, *,
            at_most: float | None = None, at_least: float | None = None) -> None:
        target = ""
        if at_most is not None:
            target = self._judge(measure, f"at most {number(at_most)}", median(ours) <= at_most)
        if at_least is not None:
            target = self._judge(measure, f"at least {number(at_least)}", median(ours) >= at_least)
        others = "; ".join(f"{name} {spread(samples)}" for name, samples in (peers or {}).items())
        print(f"| {measure} | {spread(ours)} | {others} | {target} |", flush=True)

    def compare(self, measure: str, samples: Mapping[str, Samples], *,
                at_most: float | None = None, at_least: float | None = None) -> None:
        peers = {name: values for name, values in samples.items() if name != OURS}
        self.add(measure, samples[OURS], peers, at_most=at_most, at_least=at_least)

    def _judge(self, measure: str, target: str, met: bool) -> str:
        if not met:
            self.missed.append(measure)
        return f"{target}: {'met' if met else '**missed**'}"
