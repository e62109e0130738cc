"""Writes SmolLM2's published weights as a 4-bit GGUF file, which llama.cpp can run."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file


def write_gguf(checkpoint: Path, target: Path) -> None:
    config = _read_json(checkpoint / "config.json")
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(checkpoint / "model.safetensors").items():
        weights = tensor.float().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = _interleave(weights, config["hidden_size"] // config["num_attention_heads"])
        # The embeddings double as the output layer, which suffers most from rounding.
        bits = "F32" if weights.ndim == 1 else "Q8_0" if "embed" in name else "Q4_0"
        kind = gguf.GGMLQuantizationType[bits]
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]),
            gguf.quantize(weights, kind),
            raw_dtype=kind,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(target)


def _interleave(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """llama.cpp rotates neighbouring rows of a head, where transformers rotates its halves."""
    halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType["CONTROL" if t in control else "NORMAL"] for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(checkpoint / "tokenizer_config.json")["chat_template"])


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
