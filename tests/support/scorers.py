"""Scripted stand-ins for the embedding and NLI models."""

import re
import zlib

from reread.cara import local

REVISION = "ab" * 20


def bag_of_words(text):
    vector = [0.0] * 64
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


def one_says_never(premise, hypothesis):
    return 0.95 if ("never" in premise) != ("never" in hypothesis) else 0.05


class ScriptedScorers:
    """Takes the place of the real models, and remembers what it was asked."""

    def __init__(self, monkeypatch, vector=bag_of_words, contradiction=one_says_never):
        self.embedded, self.judged = [], []

        def embed(model, texts):
            self.embedded += texts
            return [vector(text) for text in texts]

        def judge(model, pairs):
            self.judged += pairs
            return [contradiction(*pair) for pair in pairs]

        monkeypatch.setattr(local, "current_revision", lambda name: REVISION)
        monkeypatch.setattr(local, "embed", embed)
        monkeypatch.setattr(local, "contradiction", judge)


def forbid_scorers(monkeypatch):
    def refuse(*_):
        raise AssertionError("a scoring model was reached")

    for name in ("current_revision", "embed", "contradiction"):
        monkeypatch.setattr(local, name, refuse)


def unrecorded(step, requests, compute):
    return [reply.text for reply in compute(requests)]
