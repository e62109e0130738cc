"""The fault campaign. It is short by default, and runs its full counts with --full-campaign."""

import os
import random
import shutil
from collections import Counter, defaultdict
from functools import cache

import pytest

from tests.conftest import PROVIDER_VARIABLES
from tests.support.provider import fake_provider
from tests.support.studies import yields_on_even_cases

pytest.register_assert_rewrite("tests.torture.errands", "tests.torture.strangers")

# Processes are forked, killed by signal, and held by resource limits.
collect_ignore_glob = [] if os.name == "posix" else ["test_*.py"]


def pytest_addoption(parser):
    parser.addoption("--full-campaign", action="store_true", help="run every fault, not a sample")
    parser.addoption("--campaign-seed", default="1", help="choose other faults")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: only in the full campaign")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full-campaign"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


class Campaign:
    """One test's share: its random numbers, how many trials it makes, and what it counted."""

    def __init__(self, request):
        self.full = request.config.getoption("--full-campaign")
        seed = request.config.getoption("--campaign-seed")
        self.chance = random.Random(f"{seed} {request.node.name}")
        self.counts = Counter()

    def trials(self, short, full):
        return range(full if self.full else short)

    def sample(self, items, short):
        return items if self.full else self.chance.sample(items, min(short, len(items)))


@pytest.fixture
def campaign(request):
    share = Campaign(request)
    yield share
    request.node.user_properties += share.counts.items()


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("--full-campaign"):
        return
    figures = defaultdict(Counter)
    for report in terminalreporter.stats.get("", []):
        if report.when == "teardown":
            part = figures[report.nodeid.partition("test_")[2].partition(".")[0]]
            for name, count in report.user_properties:
                part[name] = (
                    max(part[name], count) if name.startswith("most") else part[name] + count
                )
    terminalreporter.section(f"fault campaign, seed {config.getoption('--campaign-seed')}")
    for part, counts in figures.items():
        for name, count in sorted(counts.items()):
            terminalreporter.line(f"{part:<10} {count:>8,}  {name}")


@pytest.fixture(scope="session")
def model():
    with pytest.MonkeyPatch.context() as patch:
        # Children keep the environment of the first fork, which comes before any test's own.
        for name in [name for name in os.environ if name.startswith(PROVIDER_VARIABLES)]:
            patch.delenv(name)
        with fake_provider(lambda p: "yes" if p.images else yields_on_even_cases(p)) as server:
            yield server


@pytest.fixture(scope="session")
def user(model):
    """Runs commands in a process whose memory and time are capped."""
    from tests.torture.children import Child

    with Child(model.environment) as child:
        yield child


@pytest.fixture(autouse=True)
def _user_starts_afresh(user):
    """click keeps all that its test runner has printed, which would count against the cap."""
    if user.calls > 200:
        user.retire()


@pytest.fixture(scope="session")
def world(user, tmp_path_factory):
    from tests.torture.world import build_world

    return build_world(user, tmp_path_factory.mktemp("world"))


@pytest.fixture
def fresh(tmp_path):
    """Gives a new copy of an archive, alone in a folder, in place of the last copy."""

    def copy(root):
        shutil.rmtree(tmp_path / "trial", ignore_errors=True)
        return shutil.copytree(root, tmp_path / "trial" / "archive")

    return copy


@pytest.fixture(scope="session")
def victim(model):
    """Like `user`, with its writing watched."""
    from tests.torture.children import Child

    with Child(model.environment) as child:
        yield child


@pytest.fixture(autouse=True)
def _user_starts_afresh(user):
    """click keeps all that its test runner has printed, which would count against the cap."""
    if user.calls > 200:
        user.retire()


@pytest.fixture(scope="session")
def errand_named(world, victim, tmp_path_factory):
    from tests.torture.errands import rehearse

    return cache(lambda name: rehearse(name, world, victim, tmp_path_factory.mktemp("errand")))
