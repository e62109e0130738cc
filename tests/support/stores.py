"""Small stores, and the ways in which their files get damaged."""

import os
import random
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from reread.store.canonical import call_key
from reread.store.pixels import Pixels
from reread.store.records import Note, Reply, Request, user_message
from reread.store.writer import call_entry

WORDS = ["fever", "cough", "sepsis", "heparin", "lactate", "murmur", "the", "of", "with", "likely"]


def ask(prompt, model="small", image=None, **settings):
    return Request(model, [user_message(prompt, image)], {"temperature": 0} | settings)


def prose(seed, words=40):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def question(number):
    return f"Case {number}: {prose(number)}"


def answer(number):
    return f"Reply {number}: {prose(-number)}"


def key_of(number):
    return call_key(ask(question(number)), 0)


def entry(number):
    return call_entry(ask(question(number)), 0, Reply(answer(number)), Note(case_id=f"c{number}"))


def fill(store, numbers):
    """One writer's run, and so one pack."""
    with store.writer() as writer:
        writer.add_entries(map(entry, numbers))


def leave_log(store, numbers):
    """What a killed writer leaves."""
    with mock.patch("reread.store.writer.seal"):
        fill(store, numbers)
    return max((store.root / "cache").glob("*.log"), key=lambda path: path.stat().st_mtime_ns)


def noise(seed, mode="L", side=8):
    size = side * side * {"L": 1, "LA": 2, "I;16": 2, "RGB": 3, "RGBA": 4}[mode]
    return Pixels(mode, side, side, random.Random(seed).randbytes(size))


def packs(root, kind="calls"):
    return sorted((root / "cache").glob(f"{kind}-*.pack"))


def overwrite(path, data):
    """As a new file: an open store may have the old one mapped."""
    path.unlink()
    path.write_bytes(data)


def flip(path, position, bit=0):
    data = bytearray(path.read_bytes())
    data[position] ^= 1 << bit
    overwrite(path, data)


def contents_of(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".locks" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


@contextmanager
def crash_states(root, scratch):
    """Collects a copy of `root` as a kill would leave it before each sync, rename and removal."""
    states = []

    def copying_first(step):
        def copy_then_step(*arguments, **options):
            if not states or contents_of(states[-1]) != contents_of(root):
                states.append(Path(shutil.copytree(root, scratch / f"crash{len(states)}")))
            return step(*arguments, **options)

        return copy_then_step

    steps = {name: copying_first(getattr(os, name)) for name in ("fsync", "replace", "unlink")}
    with mock.patch.multiple(os, **steps):
        yield states
