"""Measures blackstart and, where BENCH_BASELINE names a folder with another `blackstart`, that one in turn."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from statistics import median
from unittest.mock import patch

from figures import OURS, Table

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 3))


def compare(table: Table, ratios: Mapping[str, float], measure: Callable[[int], Iterable[float]],
            allowance: float = 0) -> None:
    """`measure` takes the round, and gives a figure for each name. Ours may be that multiple of the baseline's."""
    paths = {OURS: os.environ["BLACKSTART_PATH"]}
    if baseline := os.environ.get("BENCH_BASELINE"):
        paths["baseline"] = f"{baseline}:{paths[OURS]}"
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in ratios}
    for turn in range(ROUNDS):
        for side, path in paths.items():
            with patch.dict(os.environ, BLACKSTART_PATH=path):
                for name, figure in zip(ratios, list(measure(turn)), strict=True):
                    samples[name][side].append(figure)
    for name, ratio in ratios.items():
        limit = ratio * median(samples[name]["baseline"]) + allowance if baseline else None
        table.compare(name, samples[name], at_most=limit)
