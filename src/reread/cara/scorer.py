"""Embeddings and NLI probabilities as recorded calls. Only a missing one loads a model."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from reread.cara import local
from reread.cara.settings import Cara
from reread.errors import BadInput
from reread.store.records import Message, Reply, Request

Pair = tuple[str, str]
"""Premise and hypothesis."""
Compute = Callable[[Sequence[Request]], Sequence[Reply]]
"""It can be pickled, so that a cluster can do the work."""
Record = Callable[[str, Sequence[Request], Compute], list[str]]
"""Gives each request's reply text, computing those that are not stored. `Ask.scores` is one."""
_Model = Callable[[local.Model, list[list[str]]], list[str]]

_PINNED = re.compile(r"(.+)@([0-9a-f]{40}|[0-9a-f]{64})")
_INT16_MAX = 32767


class Scorer:
    def __init__(self, cara: Cara, record: Record, step: str = "cara") -> None:
        self.cara = cara
        self.probabilities: dict[Pair, float] = {}
        """Of contradiction, for every pair scored so far."""
        self._vectors: dict[str, NDArray[np.int16]] = {}
        self._record, self._step, self._waves = record, step, 0
        self.used: dict[str, local.Model] = {}
        """The models behind the scores so far, by role."""

    def embed(self, texts: Iterable[str]) -> None:
        if new := sorted(set(texts) - self._vectors.keys(), key=lambda text: (-len(text), text)):
            settings = {"task": "embedding", "encoding": "int16"}
            replies = self._ask(self._embedder, settings, [(text,) for text in new], _embeddings)
            for text, reply in zip(new, replies, strict=True):
                self._vectors[text] = np.frombuffer(b64decode(reply), "<i2")

    def similarities(self, rows: Sequence[str], columns: Sequence[str]) -> NDArray[np.float64]:
        """Cosines of embedded texts. Sums are of integers, so no BLAS or summing order matters."""
        left, right = (
            np.array([self._vectors[text] for text in texts], np.int64) for texts in (rows, columns)
        )
        squares = np.outer((left * left).sum(1).astype(float), (right * right).sum(1).astype(float))
        cosines: NDArray[np.float64] = (left @ right.T) / np.sqrt(squares)
        return cosines

    def judge(self, pairs: Iterable[Pair]) -> None:
        # Longest first, so that however the wave is cut up, a batch needs little padding.
        new = sorted(set(pairs) - self.probabilities.keys(), key=lambda p: (-len("".join(p)), p))
        if new:
            settings = {"task": "contradiction", "max_length": local.MAX_PAIR_TOKENS}
            replies = self._ask(self._nli, settings, new, _contradictions)
            self.probabilities.update(zip(new, map(float, replies), strict=True))

    @cached_property
    def _embedder(self) -> local.Model:
        return self._pin("embedder", self.cara.embedder, "float32")

    @cached_property
    def _nli(self) -> local.Model:
        return self._pin("nli", self.cara.nli, self.cara.precision)

    def _pin(self, role: str, name: str, precision: str) -> local.Model:
        """A name's revision is itself a recorded call, so replay needs no network to learn it."""
        if pinned := _PINNED.fullmatch(name):
            name, revision = pinned.groups()
        else:
            request = Request(name, [], {"task": "revision"})
            [revision] = self._record(f"{self._step}/{role}", [request], _revisions)
            if (now := local.folder_revision(name)) not in (None, revision):
                raise BadInput(
                    f"{name}: the files are not those that made this archive's scores. "
                    f"To score with them as they are now, name the model {name}@{now}"
                )
        self.used[role] = local.Model(name, revision, precision)
        return self.used[role]

    def _ask(
        self,
        model: local.Model,
        settings: dict[str, object] | dict[str, str],
        inputs: Sequence[tuple[str, ...]],
        compute: _Model,
    ) -> list[str]:
        identity = {**settings, "revision": model.revision, "precision": model.precision}
        requests = [
            Request(model.name, [Message("user", [{"text": text} for text in texts])], identity)
            for texts in inputs
        ]
        replies = partial(_replies, compute, model)
        self._waves += 1
        return self._record(f"{self._step}/{self._waves}/{settings['task']}", requests, replies)


def _revisions(missing: Sequence[Request]) -> list[Reply]:
    return [Reply(local.current_revision(request.model)) for request in missing]


def _replies(compute: _Model, model: local.Model, missing: Sequence[Request]) -> list[Reply]:
    texts = [[part["text"] for part in request.messages[0].parts] for request in missing]
    return [Reply(text) for text in compute(model, texts)]


def _embeddings(model: local.Model, inputs: list[list[str]]) -> list[str]:
    """A cosine ignores length, so each vector is scaled to fill 16 bits: an error near 1e-5."""
    vectors = np.asarray(local.embed(model, [text for [text] in inputs]), np.float64)
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    if not (np.isfinite(peaks).all() and peaks.all()):
        raise BadInput(f"{model.name} gave an embedding that is zero or not a number")
    scaled = np.rint(vectors / peaks * _INT16_MAX).astype("<i2")
    return [b64encode(vector.tobytes()).decode() for vector in scaled]


def _contradictions(model: local.Model, inputs: list[list[str]]) -> list[str]:
    probabilities = local.contradiction(model, [(first, second) for first, second in inputs])
    if not np.isfinite(probabilities).all():
        raise BadInput(f"{model.name} overflows in {model.precision}; use float32")
    return [f"{probability:.6f}" for probability in probabilities]
