from contextlib import ExitStack

import pytest

from reread.models.caller import Caller
from reread.models.live import Live
from reread.store.archive import Archive, create_archive
from tests.support.provider import fake_provider


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("reread.models.upstream.FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def store(tmp_path):
    create_archive(tmp_path / "archive", public=True)
    return Archive(tmp_path / "archive").public


@pytest.fixture(params=["gemini", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def serve(monkeypatch):
    """Starts a scripted server, and points the environment at it."""
    with ExitStack() as servers:

        def start(answer=lambda prompt: "A"):
            server = servers.enter_context(fake_provider(answer))
            for name, value in server.environment.items():
                monkeypatch.setenv(name, value)
            return server

        yield start


@pytest.fixture
def recorder(store, provider):
    def make(**terms):
        providers = {("small", None): provider, ("large", None): provider}
        return Caller(store, Live(**{"providers": providers, **terms}))

    return make
