import sys
from contextlib import contextmanager

import httpx2
import pytest
from google import genai
from openai import OpenAI

from reread.endpoint.server import serving
from reread.endpoint.session import Session
from reread.models.caller import Caller
from reread.models.live import Live
from reread.store.archive import Archive, create_archive
from tests.models.conftest import quick_retries, serve  # noqa: F401

ASKING = """
import json, os, sys, urllib.error, urllib.request

def ask(prompt, **settings):
    body = {"model": "small", "messages": [{"role": "user", "content": prompt}], "temperature": 0}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body | settings).encode(),
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    try:
        return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    except urllib.error.HTTPError as error:
        return error.code
"""


@pytest.fixture
def root(tmp_path):
    create_archive(tmp_path / "archive", public=True)
    return tmp_path / "archive"


@pytest.fixture
def run_code(reread, root, capfd, tmp_path, monkeypatch):
    """Runs Python under `exec`, with an `ask` that swallows errors and needs no slow import."""
    monkeypatch.chdir(tmp_path)

    def run(code, *options, status=0):
        command = ("--", sys.executable, "-S", "-c", ASKING + code)
        result = reread("-C", root, "exec", *options, *command, status=status)
        return capfd.readouterr().out, result.stderr

    return run


class Clients:
    def __init__(self, address, session):
        self.address, self.session = address, session
        self.http = httpx2.Client(
            base_url=address.url, headers={"x-goog-api-key": address.token}, trust_env=False
        )
        self.openai = OpenAI(
            base_url=f"{address.url}/v1", api_key=address.token, http_client=self.http
        )

    @property
    def gemini(self):
        options = {"base_url": self.address.url, "httpx_client": self.http}
        self._kept = genai.Client(vertexai=False, api_key=self.address.token, http_options=options)
        return self._kept.models

    def chat(self, prompt, **settings):
        messages = [{"role": "user", "content": prompt}]
        return self.openai.chat.completions.create(model="small", messages=messages, **settings)


@pytest.fixture
def endpoint(root):
    """An endpoint in this process, with the real clients pointed at it."""

    @contextmanager
    def start(record=False):
        with Caller(Archive(root).public, Live() if record else None) as caller:
            session = Session([caller], show_text=True)
            with serving(session) as address:
                clients = Clients(address, session)
                with clients.http:
                    yield clients

    return start
