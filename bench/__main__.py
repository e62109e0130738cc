"""Runs the benchmarks and prints one Markdown table. Exits 1 if a goal is missed."""

import compileall
import sys
from importlib import import_module

import click

from bench.timing import ROOT, Result, Unavailable

NAMES = sorted(
    path.stem
    for path in (ROOT / "bench").glob("[!_]*.py")
    if "\ndef measure(" in path.read_text(encoding="utf-8")
)


def _figure(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number}{unit}" if unit.startswith("/") else f"{number} {unit}"


def _row(result: Result) -> str:
    goal = f"{result.goal:g}x, {'MISSED' if result.missed else 'met'}" if result.goal else ""
    ours, peer = (_figure(value, result.unit) for value in (result.ours, result.peer_figure))
    return f"| {result.work} | {ours} | {result.peer} | {peer} | {result.ratio:.2f}x | {goal} |"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    """Measure reread beside its peers. A ratio above 1 is in reread's favour."""
    compileall.compile_dir(ROOT / "src", quiet=1)  # Or start-up times would include compiling.
    click.echo("| Work | reread | Peer | Peer's figure | Ratio | Goal |\n|---|--:|---|--:|--:|---|")
    missed = False
    for name in names or NAMES:
        click.echo(f"measuring {name}...", err=True)
        try:
            results = import_module(f"bench.{name}").measure()
        except Unavailable as reason:
            click.echo(f"| {name}: not measured, as {reason} | | | | | |")
            continue
        for result in results:
            click.echo(_row(result))
            missed |= result.missed
    sys.exit(missed)


if __name__ == "__main__":
    main()
