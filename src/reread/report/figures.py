"""Draws the figures. They are a column wide, so one drawing serves a page, a phone and a paper."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import pairwise
from textwrap import wrap
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reread.evidence.cell_words import row_label
from reread.report.plots import Estimate, Forest, Line, Paths, Plot
from reread.tables.display import decimals, one_line

WIDTH = 4.4
"""In inches, like the other lengths here."""
LINE_HEIGHT, SERIES_HEIGHT = 0.23, 0.135
LABEL_LETTERS = 20
INK, FAINT, BAND = "#1c2430", "#5b6675", "#f1f3f6"
# From Okabe and Ito's palette for colour-blind readers. Shapes repeat the distinction for print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "osD^vP"

STYLE = {
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#dde1e7",
    "grid.linewidth": 0.5,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "legend.frameon": False,
    "legend.handletextpad": 0.1,
    "legend.columnspacing": 0.9,
    "svg.hashsalt": "reread",
    "svg.fonttype": "path",
    "pdf.fonttype": 42,
}
# With no date or version in it, the same tables give the same file.
METADATA = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def draw(plot: Plot, formats: Sequence[str]) -> dict[str, bytes]:
    files = {}
    with _styled():
        figure = _forest(plot) if isinstance(plot, Forest) else _paths(plot)
        for form in formats:
            figure.savefig(file := BytesIO(), format=form, metadata=METADATA[form])
            files[form] = file.getvalue()
            figure.set_layout_engine("none")  # each further pass would nudge the layout
    return files


def describe(plot: Plot) -> str:
    """The figure in words, for a reader who cannot see it."""
    if isinstance(plot, Paths):
        facts = [
            f"{arm}, round {stop.round}: similarity {_number(stop.similarity)}, "
            f"contradiction {_number(stop.contradiction)}"
            for arm, stops in plot.arms.items()
            for stop in stops
        ]
    else:
        facts = [
            f"{line.group} {line.label}: {name} {_number(estimate, plot.signed)}"
            for line in plot.lines
            for name, estimate in zip(plot.series, line.estimates, strict=True)
            if estimate
        ]
    return one_line(f"{plot.title}. {'; '.join(facts)}.")


@contextmanager
def _styled() -> Iterator[None]:
    """The user's own matplotlibrc has no say."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _number(estimate: Estimate, signed: bool = False) -> str:
    return decimals(estimate.value, 2, "+" * signed).replace("-", "\N{MINUS SIGN}")


def _marker(series: int, hollow: bool = False, colour: str | None = None) -> dict[str, Any]:
    colour = colour or COLOURS[series]
    face = "white" if hollow else colour
    size = 4.2 if MARKERS[series] in "sD" else 5
    return {"marker": MARKERS[series], "ms": size, "color": colour, "mfc": face, "ls": ""}


def _legend(figure: Figure, entries: dict[str, dict[str, Any]]) -> None:
    handles = [Line2D([], [], **style) for style in entries.values()]
    columns = len(entries) if len("".join(entries)) < 46 else 2
    figure.legend(handles, list(entries), loc="outside upper center", ncols=columns)


def _forest(plot: Forest) -> Figure:
    entries = {name: _marker(n) for n, name in enumerate(plot.series) if len(plot.series) > 1}
    if any(estimate and estimate.marked for line in plot.lines for estimate in line.estimates):
        entries["hollow: marked † in its table"] = _marker(0, hollow=True, colour=FAINT)
    figure = Figure(layout="constrained")
    axes = figure.add_subplot()
    depth, group = 0.0, None
    for line in plot.lines:
        if line.group != group and len({each.group for each in plot.lines}) > 1:
            group = line.group
            _heading(axes, group, depth + 0.65 * LINE_HEIGHT)
            depth += 1.15 * LINE_HEIGHT
        depth += _line(axes, plot, line, depth)
    figure.set_size_inches(WIDTH, depth + 0.55 + 0.2 * ((len(entries) + 2) // 3))
    _forest_axes(axes, plot, depth)
    if entries:
        _legend(figure, entries)
    return figure


def _heading(axes: Axes, group: str, at: float) -> None:
    axes.annotate(
        one_line(group)[:56],
        (0.012, at),
        xycoords=("figure fraction", "data"),
        weight="bold",
        va="center",
        in_layout=False,
        annotation_clip=False,
        bbox={"fc": "white", "ec": "none", "pad": 1},
    )


def _line(axes: Axes, plot: Forest, line: Line, top: float) -> float:
    """Draws one row from `top` down, and gives its height."""
    label = wrap(
        one_line(row_label(line.label).replace("_", " ")),
        LABEL_LETTERS,
        max_lines=2,
        placeholder="…",
    )
    height = LINE_HEIGHT + SERIES_HEIGHT * (max(len(plot.series), len(label)) - 1)
    middle, beside = top + height / 2, axes.get_yaxis_transform()
    axes.axhspan(top + 0.018, top + height - 0.018, color=BAND, lw=0, zorder=0)
    axes.text(-0.035, middle, "\n".join(label), transform=beside, ha="right", va="center")
    for series, estimate in enumerate(line.estimates):
        at = middle + SERIES_HEIGHT * (series - (len(plot.series) - 1) / 2)
        text = _number(estimate, plot.signed) if estimate else "n/a"
        axes.text(1.03, at, text, transform=beside, va="center", size=8, color=FAINT)
        if estimate and estimate.low is not None and estimate.high is not None:
            axes.plot([estimate.low, estimate.high], [at, at], color=COLOURS[series], lw=1.1)
        if estimate:
            axes.plot(estimate.value, at, clip_on=False, **_marker(series, estimate.marked))
    return height


def _forest_axes(axes: Axes, plot: Forest, depth: float) -> None:
    estimates = [estimate for line in plot.lines for estimate in line.estimates if estimate]
    ends = [end for estimate in estimates for end in estimate[:3] if end is not None]
    low, high = min(0, *ends), max(0.1, *ends)
    margin = 0.04 * (high - low)
    axes.set(xlim=(low - margin, high + margin), ylim=(depth + 0.02, 0), yticks=[])
    axes.set_xlabel(f"{plot.axis}, with 95% interval", size=8)
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", nbins=5, steps=[1, 2, 2.5, 5, 10])
    axes.grid(axis="x")
    if plot.signed:
        axes.axvline(0, color=FAINT, lw=0.8, zorder=1)


def _paths(plot: Paths) -> Figure:
    figure = Figure((WIDTH, 3.5), layout="constrained")
    axes = figure.add_subplot()
    for series, stops in enumerate(plot.arms.values()):
        colour = COLOURS[series]
        points = [(stop.similarity.value, stop.contradiction.value) for stop in stops]
        for (number, across, up), (x, y) in zip(stops, points, strict=True):
            whisker: dict[str, Any] = {"color": colour, "lw": 0.8, "alpha": 0.35}
            if across.low is not None and across.high is not None:
                axes.plot([across.low, across.high], [y, y], **whisker)
            if up.low is not None and up.high is not None:
                axes.plot([x, x], [up.low, up.high], **whisker)
            axes.plot(x, y, zorder=3, **_marker(series))
            offset = (4, -10 if series % 2 else 4)
            axes.annotate(f"r{number}", (x, y), offset, textcoords="offset points", color=colour)
        for start, end in pairwise(points):
            arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1.2, "shrinkA": 4, "shrinkB": 4}
            axes.annotate("", end, start, arrowprops=arrow)
    axes.set_xlabel("Similarity of reasoning (CARA-SIM), with 95% interval", size=8)
    axes.set_ylabel(f"Contradiction rate ({plot.rate})", size=8)
    axes.margins(0.1)
    axes.locator_params(nbins=6)
    axes.grid()
    _legend(figure, {one_line(arm)[:30]: _marker(series) for series, arm in enumerate(plot.arms)})
    return figure
