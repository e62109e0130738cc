import shutil

import pytest

from tests.support.provider import fake_provider
from tests.support.studies import question_archive, yields_on_even_cases


@pytest.fixture
def server():
    with fake_provider(yields_on_even_cases) as running:
        yield running


@pytest.fixture(scope="session")
def recorded_once(tmp_path_factory, reread):
    root = question_archive(tmp_path_factory.mktemp("recorded"))
    with fake_provider(yields_on_even_cases) as running:
        reread("-C", root, "run", "trial", env=running.environment)
    return root


@pytest.fixture
def recorded(recorded_once, tmp_path):
    return shutil.copytree(recorded_once, tmp_path / "archive")
