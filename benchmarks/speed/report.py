"""The tables and the chart of docs/figures.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from statistics import median

from matplotlib import rc_context
from matplotlib.figure import Figure
from tests.datasets import ROOT

Found = dict[str, list[float]]
PAGE, CHART = ROOT / "docs" / "figures.md", ROOT / "docs" / "performance.svg"
SERVERS = {
    "classic": "Bayeskeep, classic model",
    "tuned": "Bayeskeep, tuned model",
    "nothing": "FastAPI route that does nothing",
    "mlserver": "MLServer 1.7.1",
    "pipeline": "FastAPI route over scikit-learn",
}
LIBRARIES = {"bayeskeep": "Bayeskeep", "scikit-learn": "scikit-learn", "fasttext": "fastText 0.9.3"}


def spread(values: list[float], form: str, scale: float = 1) -> str:
    middle, low, high = (format(scale * value, form) for value in (median(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low}–{high})"


def table(*rows: list[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def write(found: Found, rounds: int, seconds: int) -> None:
    found["scikit-learn lessons"] = [1 / each for each in found["scikit-learn learn"]]

    def ratio(top: str, bottom: str) -> str:
        return spread([a / b for a, b in zip(found[top], found[bottom], strict=True)], ".2f")

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    parts = [
        f"Measured on {os.cpu_count()} cores ({processor[0]}), Python {platform.python_version()}, "
        f"scikit-learn {version('scikit-learn')} and FastAPI {version('fastapi')}. "
        f"Each figure is the median of {rounds} rounds, "
        f"with the lowest and highest in brackets. Each load lasts {seconds} seconds, "
        f"and one of lessons alone {3 * seconds}.",
        "![Requests a second for each server](performance.svg)",
        table(
            ["One post a request", "Requests a second", "p99, ms", "Start to first answer, s", "Memory, MB"],
            *(
                [
                    title,
                    *(
                        spread(found[f"{name} {what}"], form)
                        for what, form in (
                            ("rate", ",.0f"),
                            ("p99", ".1f"),
                            ("startup", ".2f"),
                            ("memory", ".0f"),
                        )
                    ),
                ]
                for name, title in SERVERS.items()
            ),
        ),
        table(
            ["In process, one core", "Training, s", "Batch prediction, µs a post", "Accuracy"],
            *(
                [
                    title,
                    spread(found[f"{name} train"], ".2f"),
                    spread(found[f"{name} predict"], ".1f", 1e6),
                    spread(found[f"{name} accuracy"], ".4f"),
                ]
                for name, title in LIBRARIES.items()
            ),
        ),
        f"Over HTTP, the classic model takes {spread(found['classic lessons rate'], ',.0f')} durable "
        f"one-post lessons a second, and the tuned one {spread(found['tuned lessons rate'], ',.0f')}. "
        f"scikit-learn's `partial_fit` takes {spread(found['scikit-learn lessons'], ',.0f')} in memory.",
        table(
            ["The tuned model, round by round", "Times"],
            ["Requests a second, against MLServer", ratio("tuned rate", "mlserver rate")],
            [
                "p99 while 200 lessons a second arrive and a rebuild runs, against p99 without",
                ratio("tuned taught p99", "tuned p99"),
            ],
            [
                "Durable lessons a second, against `partial_fit` in memory",
                ratio("tuned lessons rate", "scikit-learn lessons"),
            ],
        ),
        table(
            ["The classic model, round by round", "Times"],
            ["Requests a second, against MLServer", ratio("classic rate", "mlserver rate")],
            ["… against the route over scikit-learn", ratio("classic rate", "pipeline rate")],
            ["… against the route that does nothing", ratio("classic rate", "nothing rate")],
            [
                "p99 while 200 lessons a second arrive and a version is frozen, against p99 without",
                ratio("classic taught p99", "classic p99"),
            ],
            [
                "Speed of batch prediction, against scikit-learn",
                ratio("scikit-learn predict", "bayeskeep predict"),
            ],
            ["Speed of training, against scikit-learn", ratio("scikit-learn train", "bayeskeep train")],
            [
                "Durable lessons a second, against `partial_fit` in memory",
                ratio("classic lessons rate", "scikit-learn lessons"),
            ],
            ["Time to first answer, against MLServer", ratio("classic startup", "mlserver startup")],
            ["Bytes a second, Chinese against English: long texts", ratio("long Chinese", "long English")],
            ["… short texts", ratio("short Chinese", "short English")],
            ["Cost of a prediction with ten times the vocabulary", ratio("predict x10", "predict x1")],
            ["Cost of a lesson with ten times the vocabulary", ratio("learn x10", "learn x1")],
        ),
    ]
    figures = "\n\n".join(parts)
    before, _, after = PAGE.read_text().split("<!-- figures -->")
    PAGE.write_text(f"{before}<!-- figures -->\n{figures}\n<!-- figures -->{after}")
    _chart(found)
    print(figures)


def _chart(found: Found) -> None:
    names = sorted(SERVERS, key=lambda name: median(found[f"{name} rate"]))
    rates = [median(found[f"{name} rate"]) for name in names]
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bayeskeep"}):
        figure = Figure(figsize=(7.5, 2.6), layout="constrained")
        axes = figure.subplots()
        colours = ["#1f6f5c" if name in ("classic", "tuned") else "#a9b0b3" for name in names]
        axes.bar_label(
            axes.barh([SERVERS[name] for name in names], rates, color=colours), fmt="{:,.0f}", padding=4
        )
        axes.set(xlabel="Requests a second: one worker, one post a request", xlim=(0, 1.15 * max(rates)))
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})
