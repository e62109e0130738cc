"""Runs the real embedding and NLI models. The only module that needs the `cara` extra."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct
lazy import torch
lazy from huggingface_hub import hf_hub_download
lazy from sentence_transformers import SentenceTransformer
lazy from transformers import AutoModelForSequenceClassification, AutoTokenizer, PretrainedConfig

from reread.errors import BadInput
from reread.paths import is_file, matching
from reread.store.canonical import canonical_json, digest
from reread.store.files import file_digest

MAX_PAIR_TOKENS = 512
TRUST_VARIABLE = "REREAD_TRUST_REMOTE_CODE"

# A CPU is fastest while a batch stays in its cache; a GPU wants to be kept full.
_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16384
_MODEL_FILES = {".json", ".model", ".py", ".safetensors", ".txt"}

# Cases run in threads, but a tokenizer is not thread-safe and one batch already uses every core.
_one_at_a_time = threading.Lock()


class Model(Struct, frozen=True):
    name: str
    revision: str
    """A commit on Hugging Face, or the digest of a folder's files."""
    precision: str


def current_revision(name: str) -> str:
    if revision := folder_revision(name):
        return revision
    with _loading(name):
        # The hub's cache keeps a file under snapshots/<commit>/, which also answers offline.
        return Path(hf_hub_download(name, "config.json")).parent.name


@cache
def folder_revision(name: str) -> str | None:
    """None unless `name` is a model's folder."""
    folder = Path(name)
    if not is_file(folder / "config.json"):
        return None
    files = (path for pattern in ("*", "*/*") for path in matching(folder, pattern))
    digests = {
        path.relative_to(folder).as_posix(): file_digest(path)
        for path in files
        if path.suffix in _MODEL_FILES and is_file(path)
    }
    return digest(canonical_json(digests))


def embed(model: Model, texts: Sequence[str]) -> Any:
    with _one_at_a_time:
        embedder = _embedder(model)
        size = 8 if embedder.device.type == "cpu" else 128
        # An empty prompt turns off any instruction that the model would put first.
        return embedder.encode(
            list(map(_encodable, texts)), prompt="", batch_size=size, show_progress_bar=False
        )


def contradiction(model: Model, pairs: Sequence[tuple[str, str]]) -> list[float]:
    with _one_at_a_time:
        tokenizer, network, label = _nli(model)
        limit = min(MAX_PAIR_TOKENS, tokenizer.model_max_length)
        encoded = [
            tokenizer(*map(_encodable, pair), truncation=True, max_length=limit) for pair in pairs
        ]
        budget = _BATCH_TOKENS.get(network.device.type, _ACCELERATOR_BATCH_TOKENS)
        found: dict[int, float] = {}
        for batch in batches([len(pair["input_ids"]) for pair in encoded], budget):
            inputs = tokenizer.pad([encoded[index] for index in batch], return_tensors="pt")
            with torch.inference_mode():
                logits = network(**inputs.to(network.device)).logits
            found.update(zip(batch, logits.float().softmax(-1)[:, label].tolist(), strict=True))
        return [found[index] for index in range(len(pairs))]


def batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indexes, grouped by like length, so that each padded batch stays within `budget` tokens."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, budget // lengths[order[start]])
        yield order[start : start + size]
        start += size


@cache
def _embedder(model: Model) -> Any:
    with _loading(model.name):
        weights = {"dtype": model.precision, "use_safetensors": True}
        return SentenceTransformer(model.name, model_kwargs=weights, **_source(model))


@cache
def _nli(model: Model) -> tuple[Any, Any, int]:
    with _loading(model.name):
        source = _source(model)
        network = AutoModelForSequenceClassification.from_pretrained(
            model.name, dtype=model.precision, use_safetensors=True, **source
        )
        tokenizer = AutoTokenizer.from_pretrained(model.name, **source)
    labels = {str(label).lower(): int(index) for index, label in network.config.id2label.items()}
    if "contradiction" not in labels:
        raise BadInput(
            f"{model.name} is not an NLI model: it has no label 'contradiction', "
            f"only {', '.join(labels)}"
        )
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return tokenizer, network.to(device).eval(), labels["contradiction"]


def _source(model: Model) -> dict[str, Any]:
    """Arguments that load exactly this revision, and run its own code only with consent."""
    in_folder = folder_revision(model.name)
    if in_folder not in (None, model.revision):
        raise BadInput(f"{model.name}: the files have revision {in_folder}, not {model.revision}")
    revision = None if in_folder else model.revision
    trusted = model.name in os.environ.get(TRUST_VARIABLE, "").split(",")
    config, _ = PretrainedConfig.get_config_dict(model.name, revision=revision)
    # Without its code such a model may still load, as another architecture with other scores.
    if "auto_map" in config and not trusted:
        raise BadInput(
            f"{model.name} runs code of its own. To allow that, set {TRUST_VARIABLE}={model.name}"
        )
    return {"revision": revision, "trust_remote_code": trusted}


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise BadInput(
            f"these scores are not recorded yet, and making them needs the cara extra: "
            f"pip install 'reread[cara]' ({error})"
        ) from None
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise BadInput(
            f"{name}: neither a folder with a config.json and safetensors weights, "
            f"nor a model that could be fetched from Hugging Face ({cause})"
        ) from None


def _encodable(text: str) -> str:
    """Tokenizers refuse the half surrogate pairs that a cut-off reply can end in."""
    return text.encode(errors="replace").decode()
