"""Recording from a slow loopback server, and replaying a script beside vcrpy."""

import asyncio
import json
import multiprocessing
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.request import urlopen

from aiohttp import web

from bench.timing import Result, in_turn, peer_python, run
from reread.store.archive import create_archive
from reread.study.scaffold import init_archive
from tests.support.studies import ALONE, MODEL, QUESTIONS, write_questions, write_study

LATENCY = 0.1
IN_FLIGHT = 64
RECORDED_CALLS = IN_FLIGHT * 60
REPLAYED_CALLS = 200
VIGNETTE = "A patient presents with fever, cough and a new opacity at the right base. " * 14
ANSWER = "The findings fit a lobar pneumonia. " * 20 + "\nAnswer: A"
BODIES = {
    "gemini": {"candidates": [{"content": {"parts": [{"text": ANSWER}]}, "finishReason": "STOP"}]},
    "openai": {"choices": [{"index": 0, "message": {"content": ANSWER}, "finish_reason": "stop"}]},
}

# It uses no SDK, so that the endpoint is measured and not the client.
FLOOD = f"""
import asyncio, os, aiohttp

async def keep_asking(session, numbers):
    for number in numbers:
        messages = [{{"role": "user", "content": f"{{number}}. {VIGNETTE}"}}]
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        async with session.post(url, json={{"model": "m", "messages": messages}}) as reply:
            await reply.read()

async def main():
    key = {{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
    async with aiohttp.ClientSession(headers=key, raise_for_status=True) as session:
        numbers = iter(range({RECORDED_CALLS}))
        await asyncio.gather(*(keep_asking(session, numbers) for _ in range({IN_FLIGHT})))

asyncio.run(main())
"""
SCRIPT = f"""
import openai

client = openai.OpenAI()
for number in range({REPLAYED_CALLS}):
    messages = [{{"role": "user", "content": f"{{number}}. {VIGNETTE}"}}]
    print(client.chat.completions.create(model="m", messages=messages).choices[0].message.content)
"""
# vcrpy's default ignores the body, and would hand out replies in order whatever was asked.
UNDER_VCR = """
import runpy, sys, vcr

script, cassette, mode = sys.argv[1:]
with vcr.use_cassette(cassette, record_mode=mode, match_on=["method", "uri", "body"]):
    runpy.run_path(script)
"""


def measure() -> list[Result]:
    commands = {
        "`run`, Gemini": partial(_run, provider="gemini"),
        "`run`, OpenAI-compatible": partial(_run, provider="openai"),
        "`exec`": lambda root: [*_exec(root, "--record"), "-c", FLOOD],
    }
    rates = {how: max(_rate(command) for _ in range(3)) for how, command in commands.items()}
    recording = [
        Result(f"Recording: {how}", rate, "The limit", IN_FLIGHT / LATENCY, "/s", 0.9)
        for how, rate in rates.items()
    ]
    with TemporaryDirectory() as folder:
        return [*recording, _replay_beside_vcrpy(Path(folder))]


def _rate(command_in: Callable[[Path], list[object]]) -> float:
    """As the provider sees it, from the first request to the last reply."""
    with TemporaryDirectory() as folder, _provider(LATENCY):
        run(command_in(Path(folder)))
        with urlopen(os.environ["OPENAI_BASE_URL"]) as reply:
            calls, seconds = json.load(reply)
    if calls != RECORDED_CALLS:
        raise AssertionError(f"{calls} calls were made")
    return calls / seconds


def _run(root: Path, provider: str) -> list[object]:
    init_archive(root, example=False, template=None, public=True)
    write_questions(root / "cases.csv", RECORDED_CALLS)
    questions = QUESTIONS.format(path="cases.csv").replace("One letter.", VIGNETTE)
    write_study(root, MODEL.format(provider=provider) + questions + ALONE)
    return [sys.executable, "-m", "reread", "-C", root, "run", "trial", "--concurrency", IN_FLIGHT]


def _replay_beside_vcrpy(folder: Path) -> Result:
    script = folder / "script.py"
    script.write_text(SCRIPT, encoding="utf-8")
    under_vcr = [peer_python(), "-c", UNDER_VCR, script, folder / "cassette.yaml"]
    root = folder / "replay"
    with _provider(0) as server:
        printed = run([*under_vcr, "all"])
        run([*_exec(root, "--record"), script])
        server.terminate()
        if run([*_exec(root), script]) != printed:
            raise AssertionError("reread and vcrpy print different replies")
        ours, theirs = in_turn([*_exec(root), script], [*under_vcr, "none"], rounds=5)
    return Result(f"Replaying a script of {REPLAYED_CALLS:,} calls", ours, "vcrpy", theirs, "s", 2)


def _exec(root: Path, *options: str) -> list[object]:
    create_archive(root, public=True)
    return [sys.executable, "-m", "reread", "-C", root, "exec", *options, "--", sys.executable]


@contextmanager
def _provider(latency: float) -> Iterator[BaseProcess]:
    """A server in a process of its own, with every client pointed at it."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(listener, latency)
        )
        server.start()
        variables = {"OPENAI_BASE_URL": url, "GOOGLE_GEMINI_BASE_URL": url, "no_proxy": "127.0.0.1"}
        variables |= {"OPENAI_API_KEY": "dummy", "GOOGLE_API_KEY": "dummy"}
        try:
            with patch.dict(os.environ, variables):
                yield server
        finally:
            server.terminate()
            server.join()


def _serve(listener: socket.socket, latency: float) -> None:
    async def answer(request: web.Request) -> web.Response:
        moments.append(time.perf_counter())
        await request.read()
        await asyncio.sleep(latency)
        moments.append(time.perf_counter())
        return web.json_response(BODIES["gemini" if "/models/" in request.path else "openai"])

    async def tally(_: web.Request) -> web.Response:
        return web.json_response([len(moments) // 2, moments[-1] - moments[0]])

    moments: list[float] = []
    app = web.Application()
    app.router.add_get("/", tally)
    app.router.add_post("/{path:.*}", answer)
    web.run_app(app, sock=listener, print=None, access_log=None)
