"""Times every command as an archive grows: `python -m bench.scale [CALLS]... [--images N]`.

The studies are gated, as one of this size would be, and their prompts are short.
"""

import compileall
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from bench.scale_data import film_study, question_study
from bench.timing import ROOT, best_seconds
from reread.store.archive import Archive, create_archive
from tests.support.provider import fake_provider

SIZES = (10_000, 100_000, 1_000_000)
IMAGES = 10_000
LOOKUPS = 5_000
SAMPLE_SECONDS = 0.05

ONE_CALL = """
import json, os, urllib.request as web
body = {"model": "small", "messages": [{"role": "user", "content": "Unused"}], "temperature": 0}
url, key = os.environ["OPENAI_BASE_URL"] + "/chat/completions", os.environ["OPENAI_API_KEY"]
web.urlopen(web.Request(url, json.dumps(body).encode(), {"Authorization": f"Bearer {key}"}))
"""

Row = tuple[str, str]


@dataclass
class Bench:
    folder: Path
    only: Sequence[str]

    def __post_init__(self) -> None:
        self.root, self.data, self.log = (self.folder / n for n in ("archive", "data", "log.jsonl"))

    def time(
        self,
        name: str,
        *arguments: object,
        root: Path | None = None,
        out: Path | None = None,
        environment: Mapping[str, str] = {},
        needed: bool = False,
    ) -> Iterator[Row]:
        """`needed`: later commands build on it, so it runs even if it was not asked for."""
        if needed or self.wants(name):
            command = [sys.executable, "-m", "reread", "-C", root or self.root, *arguments]
            figure = _cost(command, out or self.folder / "out", environment)
            click.echo(f"  {name}: {figure}", err=True)
            yield name, figure

    def wants(self, name: str) -> bool:
        return not self.only or name.split()[0].rstrip(",") in self.only

    def empty_archive(self, name: str) -> Path:
        create_archive(self.folder / name, public=False)
        return self.folder / name


def _cost(command: Sequence[object], out: Path, environment: Mapping[str, str]) -> str:
    """Wall time, then the CPU time and peak memory of the command's processes together."""
    start, before, peak, cpu = time.perf_counter(), os.times(), 0, {}
    with out.open("wb") as printed, out.with_suffix(".err").open("w+") as errors:
        process = subprocess.Popen(
            list(map(str, command)), stdout=printed, stderr=errors, env=os.environ | environment
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(_private_bytes(each) for each in family))
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        wall = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            said = errors.read()
            if process.returncode == 2 and "limit" in said:
                return "refused: past a stated limit"
            raise click.ClickException(f"{command[5:]} ended in {process.returncode}: {said}")
    # The system's count is exact, but leaves out a process that its parent did not wait for.
    busy = max(sum(cpu.values()), sum(os.times()[2:4]) - sum(before[2:4]))
    return f"{wall:.1f} s ({busy:.1f}), {peak / 1e6:,.0f} MB"


def _private_bytes(process: psutil.Process) -> int:
    """Pages of mapped files are the system's cache, which it takes back at need."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def on_calls(bench: Bench, calls: int) -> Iterator[Row]:
    question_study(bench.root, bench.data, bench.log, calls)
    yield from bench.time("import", "import", bench.log, "--gated", needed=True)
    run = ("run", "trial", "--gated", "--data", bench.data)
    yield from bench.time("run, from imported calls", *run, needed=True)
    yield from bench.time("export", "export", "--gated", out=bench.log)
    yield from _on_any_archive(bench)


def on_images(bench: Bench, images: int, full_size: bool = False) -> Iterator[Row]:
    film_study(bench.root, bench.data, images, full_size)
    run = ("run", "trial", "--gated", "--data", bench.data)
    yield from bench.time("run, dry", *run, "--dry-run")
    with fake_provider(lambda prompt: "Yes" if len(prompt.images[0]) % 3 else "No") as server:
        live = (*run, "--attest-no-retention")
        yield from bench.time("run, live", *live, environment=server.environment, needed=True)
    yield from bench.time(
        "export", "export", "--gated", out=bench.log, needed=bench.wants("import")
    )
    yield from bench.time("import", "import", bench.log, "--gated", root=bench.empty_archive("new"))
    yield from _on_any_archive(bench)


def _on_any_archive(bench: Bench) -> Iterator[Row]:
    if bench.wants("lookup"):
        yield "lookup", _lookups(bench)
    yield from bench.time("cohort", "cohort", "trial", "--data", bench.data)
    yield from bench.time("run, again", "run", "trial", "--data", bench.data)
    yield from bench.time("verify", "verify", "--data", bench.data)
    yield from bench.time("replay", "replay", "--data", bench.data)
    yield from bench.time("tables", "tables")
    yield from bench.time("show, a case", "show", "trial", "visit-7", "--show-gated")
    query = "SELECT step, avg(length(text)) FROM steps JOIN calls USING (key, reply) GROUP BY 1"
    yield from bench.time("sql, steps joined to calls", "sql", query, "--show-gated")
    yield from bench.time("report", "report", "--out", bench.folder / "report.html")
    for audience in ("public", "credentialed"):
        release = ("release", "trial", "--audience", audience, "--out", bench.folder / audience)
        yield from bench.time(f"release, {audience}", *release)
        shutil.rmtree(bench.folder / audience, ignore_errors=True)
    copy = bench.empty_archive("copy")
    yield from bench.time("scan", "scan", bench.root / "gated", root=copy)
    yield from bench.time(
        "merge", "merge", bench.root, "--gated", root=copy, needed=bench.wants("diff")
    )
    yield from bench.time("diff, against a copy", "diff", copy)
    yield from bench.time("repair, nothing damaged", "repair", "--from", bench.root, root=copy)
    _add_a_stray_call(bench)
    yield from bench.time("exec, one call", "exec", "--", sys.executable, "-c", ONE_CALL)
    yield from bench.time("repack", "repack")
    yield from bench.time("prune", "prune", "--gated", "--yes")


def _lookups(bench: Bench) -> str:
    """Keys from all over the store, each reply read and checked. The best of five passes."""
    store = Archive(bench.root).gated
    shelf = store.contents.current("calls")
    keys = [pack.key(place).hex() for pack in shelf.packs for place in range(0, len(pack), 7)]
    sample = random.Random(0).choices(keys, k=LOOKUPS)
    seconds = best_seconds(lambda: [store.replies(key) for key in sample])
    return f"{seconds / LOOKUPS * 1e6:.1f} µs"


def _add_a_stray_call(bench: Bench) -> None:
    """So that `exec`, `repack` and `prune` have something to do."""
    bench.log.write_text(json.dumps({"model": "small", "prompt": "Unused", "response": "A"}))
    command = [sys.executable, "-m", "reread", "-C", bench.root, "import", bench.log, "--gated"]
    _cost(command, bench.folder / "out", {})


@click.command()
@click.argument("sizes", nargs=-1, type=click.IntRange(1_000), metavar="[CALLS]...")
@click.option("--images", type=click.IntRange(10), help="Also a study of this many images.")
@click.option(
    "--radiographs",
    type=click.IntRange(10),
    multiple=True,
    help="Also a study of this many full-size images. Two sizes give the cost of one image.",
)
@click.option("--only", multiple=True, metavar="COMMAND", help="Skip the others, where possible.")
def main(
    sizes: tuple[int, ...], images: int | None, radiographs: tuple[int, ...], only: tuple[str, ...]
) -> None:
    """Print a Markdown table. With no size: 10,000 to a million calls, and 10,000 images."""
    compileall.compile_dir(ROOT / "src", quiet=1)
    if not (sizes or images or radiographs):
        sizes, images = SIZES, IMAGES
    studies = [(f"{size:,} calls", on_calls, size) for size in sizes]
    studies += [(f"{images:,} images", on_images, images)] if images else []
    full_size = partial(on_images, full_size=True)
    studies += [(f"{count:,} radiographs", full_size, count) for count in radiographs]
    columns = {}
    for title, commands, size in studies:
        click.echo(f"{title}...", err=True)
        with TemporaryDirectory() as folder:
            columns[title] = dict(commands(Bench(Path(folder), only), size))
    click.echo(f"| Wall time (CPU time), peak memory | {' | '.join(columns)} |")
    click.echo("|---|" + "--:|" * len(columns))
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        click.echo(f"| {name} | {' | '.join(each.get(name, '') for each in columns.values())} |")


if __name__ == "__main__":
    main()
