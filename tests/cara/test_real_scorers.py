"""The smallest real models. These tests download them."""

import json
import shutil

import pytest

from reread.cara import local
from reread.cara.scorer import Scorer
from reread.cara.settings import Cara
from reread.errors import BadInput
from tests.support.scorers import forbid_scorers, unrecorded

pytestmark = pytest.mark.scorers

EMBEDDER, NLI = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/nli-deberta-v3-xsmall"
RISES, FALLS = "The patient's heart rate is rising.", "The patient's heart rate is falling."
SAME, UNRELATED = "The pulse of the patient is going up.", "Gold is a metal used in dental crowns."


def scorer(**settings):
    return Scorer(Cara(**{"embedder": EMBEDDER, "nli": NLI, **settings}), unrecorded)


def probability(pair, **settings):
    (judge := scorer(**settings)).judge([pair])
    return judge.probabilities[pair]


def test_similarities_are_those_of_the_library():
    from sentence_transformers import SentenceTransformer

    texts = [RISES, SAME, UNRELATED]
    (ours := scorer()).embed(texts)
    vectors = SentenceTransformer(EMBEDDER).encode(texts, normalize_embeddings=True)
    assert ours.similarities(texts, texts) == pytest.approx(vectors @ vectors.T, abs=1e-4)


def test_the_contradiction_label_is_the_models_own_and_batching_keeps_the_order():
    pairs = [(RISES, SAME), (RISES * 200, FALLS + "\ud83e"), (RISES, FALLS)]
    (ours := scorer()).judge(pairs)
    assert ours.probabilities[RISES, FALLS] > 0.9 > 0.1 > ours.probabilities[RISES, SAME]
    assert ours.probabilities == pytest.approx({p: probability(p) for p in pairs}, abs=1e-4)


def test_precision_is_applied():
    pair = (RISES, UNRELATED)
    assert 0 < abs(probability(pair, precision="bfloat16") - probability(pair)) < 0.05


def test_a_folder_scores_as_its_name_does_and_its_own_code_needs_consent(tmp_path):
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "model.safetensors", "*.model"]
    folder = shutil.copytree(snapshot_download(NLI, allow_patterns=wanted), tmp_path / "nli")
    assert probability((RISES, FALLS), nli=str(folder)) == probability((RISES, FALLS))
    config = json.loads((folder / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"auto_map": {"AutoModel": "a.B"}}))
    with pytest.raises(BadInput, match=local.TRUST_VARIABLE):
        probability((RISES, FALLS), nli=str(tmp_path))


def test_wrong_models_are_named(tmp_path):
    with pytest.raises(BadInput, match="is not an NLI model"):
        probability((RISES, FALLS), nli=EMBEDDER)
    with pytest.raises(BadInput, match="neither a folder"):
        probability((RISES, FALLS), nli=str(tmp_path / "absent"))


def test_the_command_records_real_scores_and_replays_them(reread, tmp_path, monkeypatch):
    rounds = [[f"{RISES}\nANSWER: A", f"{text}\nANSWER: A"] for text in (FALLS, SAME)]
    (traces := tmp_path / "run.jsonl").write_text(json.dumps({"rounds": rounds}))
    reread("init", tmp_path / "archive", "--public")
    command = ("-C", tmp_path / "archive", "cara", traces, "--embedder", EMBEDDER, "--nli", NLI)
    first = json.loads(reread(*command, "--json").stdout)
    assert first["rounds"][0]["hyb"] == 0
    assert first["rounds"][1]["hyb"] > 0.7
    assert len(first["scorers"]["nli"]["revision"]) == 40
    forbid_scorers(monkeypatch)
    assert json.loads(reread(*command, "--json").stdout) == first
