"""Checks one study against its lock, and says which tables each finding touches."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import batched
from pathlib import Path

from msgspec.structs import replace

from reread.errors import BadInput, Damage
from reread.parallel.resident import map_with
from reread.parallel.workers import Workers
from reread.paths import is_dir, is_file
from reread.phrases import counted
from reread.store.archive import GATED, Archive
from reread.store.checksums import CHECKSUMS, inspect_checksums
from reread.store.files import Astray, composed, inside
from reread.store.store import Store
from reread.study.inputs import is_listed, listed_inputs, pinned_files, state_of
from reread.study.layout import Layout
from reread.study.lock import GatedStoreAbsent, Locked, checked_file, find_lock, gated_digest_of
from reread.study.manifests import Pin, locked_cases, locked_drawings, locked_steps, read_lines
from reread.study.places import Places
from reread.study.tabulate import published_tables
from reread.study.verdict import Finding, Verdict

FILES_PER_BATCH = 32
STEPS_PER_BATCH = 2000
HASHING_THREADS = 4


def lock_findings(locked: Locked) -> Iterator[Finding]:
    """Where the public files that a lock is tied to have parted from it."""
    layout = locked.layout
    if not locked.study_file_is_unchanged():
        yield Finding(layout.study_file, "is not the study file that was locked", (locked.name,))
    if locked.gated:
        path = inside(locked.archive.root, layout.gated_digest)
        lock = inside(locked.store.root, layout.lock).read_bytes()
        if not is_file(path) or path.read_bytes() != gated_digest_of(lock):
            yield Finding(layout.gated_digest, "does not match the gated lock", (locked.name,))


class LockAudit:
    """Adds what only a lock can tell: pinned inputs and replies, and what each finding touches."""

    def __init__(
        self,
        archive: Archive,
        name: str,
        verdict: Verdict,
        unreadable: Mapping[str, str],
        places: Places,
        show_gated: bool,
        workers: Workers | None,
    ) -> None:
        """`unreadable` gives the damaged pack of each call that the audit could not read."""
        self._archive, self._name, self._verdict = archive, name, verdict
        self._unreadable = unreadable
        self._places, self._show_gated, self._workers = places, show_gated, workers
        self._layout = Layout(name)
        self._explaining = (CHECKSUMS, self._layout.lock, self._layout.gated_digest)
        self._sources: dict[str, tuple[str, ...]] = {}

    def run(self, is_study: bool) -> None:
        try:
            if not is_study:
                self._check_named_run()
            elif locked := find_lock(self._archive, self._name):
                self._check(locked)
            else:
                self._verdict.notices.append(f"{self._name}: has not been run yet")
        except GatedStoreAbsent as absent:
            self._verdict.unchecked.append(f"{absent}: its cases, calls, rows and tables")
        except (Damage, Astray) as damage:
            if not any(
                finding.path.endswith(self._explaining) for finding in self._verdict.findings
            ):
                self._add(self._layout.lock, str(damage), None)
        own = (f"{self._layout.folder}/", f"manifests/{self._name}.")
        self._touch(lambda path: path.removeprefix(f"{GATED}/").startswith(own), None)

    def _check(self, locked: Locked) -> None:
        tier = tier_prefix(locked.store)
        for finding in lock_findings(locked):
            self._add(finding.path, finding.problem, None)
        for relative in locked.lock.files:
            try:
                locked.file(relative)
            except Damage, BadInput:
                self._add(tier + relative, "is not the file that the lock names", ())
        with self._reading(tier):
            self._sources = {table.id: table.sources for table in published_tables(locked)}
        for arm in locked.lock.arms:
            self._touch((tier + self._layout.rows(arm)).__eq__, [arm])
        with self._reading(tier):
            steps = ((step.arm, step.key, step.reply) for step in locked_steps(locked))
            self._check_replies(locked.store, steps)
        for check in (self._check_images, self._check_inputs):
            with self._reading(tier):
                check(locked, tier)

    def _check_named_run(self) -> None:
        for store in self._archive.stores:
            if expected := inspect_checksums(store.root)[0].get(self._layout.calls):
                with self._reading(tier_prefix(store)):
                    pins = read_lines(checked_file(store.root, self._layout.calls, expected), Pin)
                    self._check_replies(store, (("", pin.key, pin.reply) for pin in pins))

    @contextmanager
    def _reading(self, tier: str) -> Iterator[None]:
        """A damaged file is by now a finding. One that has its checksum and is nonsense is not."""
        try:
            yield
        except Damage as damage:
            if not self._verdict.findings:
                self._add(tier + self._layout.folder, str(damage), None)

    def _check_replies(self, store: Store, steps: Iterable[tuple[str, str, str]]) -> None:
        """Each step is an arm, a key and the digest of a reply."""
        lost: Counter[str] = Counter()
        arms_by_pack: defaultdict[str, set[str]] = defaultdict(set)

        def noted() -> Iterator[tuple[str, str, str]]:
            for arm, key, reply in steps:
                if pack := self._unreadable.get(key):
                    arms_by_pack[pack].add(arm)
                yield arm, key, reply

        for arms_lost in map_with(self._workers, store, _lost, batched(noted(), STEPS_PER_BATCH)):
            lost += arms_lost
        for pack, arms in arms_by_pack.items():
            self._touch(pack.__eq__, arms)
        if lost:
            tier = tier_prefix(store)
            problem = f"the replies of {counted(lost.total(), 'step')} cannot be read"
            self._lost_from_cache(f"{tier}cache/calls", tier + self._layout.calls, problem, lost)

    def _check_images(self, locked: Locked, tier: str) -> None:
        if locked.lock.font:
            self._touch(lambda path: path.startswith("vendor/"), None)
        lost = set()
        for drawing in locked_drawings(locked):
            if drawing.cohort not in locked.lock.cohorts:
                raise Damage(f"{self._layout.pixels} names a cohort that the lock does not")
            try:
                stored = locked.lock.cohorts[drawing.cohort].images_stored
                if stored and not locked.store.has_image(drawing.source):
                    lost.add(drawing.cohort)
                elif stored and self._verdict.findings:
                    locked.store.image(drawing.source)
            except Damage:
                lost.add(drawing.cohort)
        if lost:
            arms = [name for name, arm in locked.lock.arms.items() if arm.cohort in lost]
            problem = "some of its source images cannot be read"
            self._lost_from_cache(f"{tier}cache/images", tier + self._layout.pixels, problem, arms)

    def _lost_from_cache(self, packs: str, manifest: str, why: str, arms: Iterable[str]) -> None:
        if not self._touch(lambda path: path.startswith(packs), arms):
            self._add(manifest, f"{why} from cache/", arms)

    def _check_inputs(self, locked: Locked, _tier: str) -> None:
        self._touch(set(listed_inputs(locked)).__contains__, None)
        for name, cohort in locked.lock.cohorts.items():
            arms = [arm for arm, lock in locked.lock.arms.items() if lock.cohort == name]
            folder = self._places.folder(self._archive.root, name, cohort)
            files = pinned_files(cohort, locked_cases(locked, name))
            absent = 0 if folder else sum(1 for _ in files)
            for number, (path, state) in enumerate(self._states(folder, files), 1):
                absent += state == "absent" and not is_listed(cohort)
                if state == "changed":
                    given = self._places.given(name, cohort.path) or cohort.folder is None
                    place = str(folder / path) if folder and given else f"{cohort.folder}/{path}"
                    # A gated image's or report's path holds its ids. A table's name holds none.
                    if locked.gated and not self._show_gated and _may_name_a_case(path):
                        place = f"input file #{number} of cohort {name} (--show-gated names it)"
                    problem = "is not the input file that was locked"
                    self._add(composed(place.removeprefix("./")), problem, arms)
            if absent:
                self._verdict.unchecked.append(
                    f"{self._name}: {counted(absent, 'input file')} of cohort {name}, absent here "
                    f"(--data {name}=PATH says where)"
                )

    def _states(
        self, folder: Path | None, files: Iterable[tuple[str, str]]
    ) -> Iterator[tuple[str, str]]:
        if folder is None:
            return
        batches = ((folder.absolute(), batch) for batch in batched(files, FILES_PER_BATCH))
        with ThreadPoolExecutor(HASHING_THREADS) as threads:
            here = partial(threads.map, buffersize=2 * HASHING_THREADS)
            for states in (self._workers.map if self._workers else here)(_states_of, batches):
                yield from states

    def _add(self, path: str, problem: str, arms: Iterable[str] | None) -> None:
        if not any(finding.path == path for finding in self._verdict.findings):
            self._verdict.findings.append(Finding(path, problem))
        self._touch(path.__eq__, arms)

    def _touch(self, matches: Callable[[str], bool], arms: Iterable[str] | None) -> bool:
        """Marks findings as touching the tables that read these arms, or all if none are named."""
        named = None if arms is None else set(arms)
        prefix = f"{self._name}/"
        tables = [
            prefix + table
            for table, sources in self._sources.items()
            if named is None or named.intersection(sources)
        ]
        findings = self._verdict.findings
        matching = [index for index, finding in enumerate(findings) if matches(finding.path)]
        for index in matching:
            finding = findings[index]
            known = any(table.startswith(prefix) for table in finding.tables)
            findings[index] = replace(
                finding,
                studies=tuple(dict.fromkeys((*finding.studies, self._name))),
                tables=finding.tables if known else (*finding.tables, *tables),
            )
        return bool(matching)


def tier_prefix(store: Store) -> str:
    return f"{GATED}/" if store.gated else ""


def _lost(store: Store, steps: Iterable[tuple[str, str, str]]) -> Counter[str]:
    """How many steps of each arm have a reply that cannot be read."""
    lost: Counter[str] = Counter()
    for arm, key, reply in steps:
        with suppress(Damage):
            if store.pinned(key, reply):
                continue
        lost[arm] += 1
    return lost


def _states_of(order: tuple[Path, tuple[tuple[str, str], ...]]) -> list[tuple[str, str]]:
    folder, files = order
    if not is_dir(folder):
        raise BadInput(f"a worker cannot see {folder}. It needs the data at the same path.")
    return [(relative, state_of(folder, relative, pinned)) for relative, pinned in files]


def _may_name_a_case(path: str) -> bool:
    return "/" in path or not path.removesuffix(".gz").endswith((".csv", ".jsonl", ".parquet"))
