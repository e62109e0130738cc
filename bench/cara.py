"""CARA-HYB and SIM on real debates, beside sending every pair of steps through the NLI model."""

import json
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from statistics import fmean

from bench.timing import ROOT, Result, Unavailable, best_seconds, run, shared_data
from reread.cara.debates import Debate
from reread.cara.recording import recording
from reread.cara.score import ScoredRound, score_debates
from reread.cara.scorer import Scorer
from reread.cara.settings import Cara
from reread.cara.traces import read_traces
from reread.store.archive import create_archive

CARA = Cara(
    embedder="sentence-transformers/all-MiniLM-L6-v2", nli="cross-encoder/nli-deberta-v3-xsmall"
)
DEBATES_PER_FILE = 6
PEER_BATCH = 32  # the library's default

Scores = list[tuple[float, float]]


def measure() -> list[Result]:
    shared_data()
    ours, peer, count = json.loads(run([_python_with_torch(), "-m", "bench.cara"], cwd=ROOT))
    work = f"CARA-HYB and SIM, {count} real debates, each score recorded"
    return [Result(work, ours, "every step pair, batched in order", peer, "s", goal=3)]


def _python_with_torch() -> Path:
    if find_spec("sentence_transformers"):
        return Path(sys.executable)
    for python in ("bin/python", "Scripts/python.exe"):
        if (path := ROOT / ".venv-cara" / python).exists():
            return path
    raise Unavailable(".venv-cara is absent; `make test-scorers` makes it")


def _ours(debates: list[Debate]) -> Scores:
    with tempfile.TemporaryDirectory() as folder:
        store = create_archive(Path(folder), public=True).public
        with recording(store, lambda _: None) as record:
            scored = score_debates(debates, Scorer(CARA, record))
    return [(scores.hyb, scores.sim) for each in scored if (scores := each.alignment)]


def _every_pair(embedder, nli, debates: list[Debate]) -> Scores:
    """The method as it is written down. Only the cutting into steps is shared with reread."""
    import numpy as np

    def best(values) -> float:
        return float(values.max(axis=0).mean() + values.max(axis=1).mean()) / 2

    contradiction, results = nli.config.label2id["contradiction"], []
    for each in (ScoredRound(d, n, CARA) for d in debates for n in range(len(d.rounds))):
        if each.undefined:
            continue
        agents = [each.steps[agent] for agent in each.members if each.steps[agent]]
        vectors = [embedder.encode(steps, normalize_embeddings=True) for steps in agents]
        pairs = [(a, b) for one, other in combinations(agents, 2) for a in one for b in other]
        # `predict` would sort by length, so it is given one batch at a time.
        flags = iter(
            probabilities[contradiction] > CARA.tau
            for start in range(0, len(pairs), PEER_BATCH)
            for probabilities in nli.predict(pairs[start : start + PEER_BATCH], apply_softmax=True)
        )
        sims = [one @ other.T for one, other in combinations(vectors, 2)]
        hybs = [np.where(np.fromiter(flags, bool, s.size).reshape(s.shape), -1, s) for s in sims]
        results.append(((fmean(map(best, hybs)) + 1) / 2, fmean(map(best, sims))))
    return results


def _side_by_side() -> None:
    import numpy as np
    from sentence_transformers import CrossEncoder, SentenceTransformer

    files = sorted((shared_data() / "debates").glob("medmcqa_debate_*.jsonl"))
    debates = read_traces(*files, limit=DEBATES_PER_FILE)
    peer = partial(_every_pair, SentenceTransformer(CARA.embedder), CrossEncoder(CARA.nli))
    seconds, scores = [], []
    for score in (_ours, peer):
        score(debates[:1])  # Loading the models is not timed.
        seconds.append(best_seconds(lambda score=score: scores.append(score(debates)), repeats=1))
    np.testing.assert_allclose(*scores, atol=1e-4, err_msg="the two ways disagree")
    print(json.dumps([*seconds, len(debates)]))


if __name__ == "__main__":
    _side_by_side()
