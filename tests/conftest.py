import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from reread.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
PROVIDER_VARIABLES = ("OPENAI_", "GEMINI_", "GOOGLE_", "REREAD_")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real datasets and call logs (../shared/data) are absent")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """A developer's own keys and endpoints must never reach a test."""
    for name in list(os.environ):
        if name.startswith(PROVIDER_VARIABLES):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def one_terminal_width(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture(scope="session")
def reread():
    """Runs the command line in process, and checks its exit status."""

    def run(*arguments, status=0, **options):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result

    return run
