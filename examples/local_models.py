"""The three open models behind the example studies, each answering an OpenAI chat request."""

import time
from copy import copy
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from huggingface_hub.constants import HF_HOME
from llama_cpp import Llama, LlamaGrammar
from write_gguf import write_gguf

Json = dict[str, Any]


def download(name: str) -> Path:
    """The model's folder, which is named after the revision that it holds."""
    files = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return Path(snapshot_download(name, allow_patterns=files))


class ChatModel:
    """SmolLM2 in llama.cpp, which is quick enough for rationales and can keep to a grammar."""

    def __init__(self, name: str, threads: int) -> None:
        checkpoint = download(name)
        weights = Path(HF_HOME) / f"{checkpoint.name}-q4_0.gguf"
        if not weights.exists():
            write_gguf(checkpoint, weights)
        self.version = f"{name}@{checkpoint.name[:12]}-q4_0"
        self.llama = Llama(
            str(weights), n_ctx=2048, n_threads=threads, n_threads_batch=threads, verbose=False
        )

    def complete(self, messages: list[Json], grammar: str = "", **settings: Any) -> Any:
        rules = LlamaGrammar.from_string(grammar) if grammar else None
        return self.llama.create_chat_completion(
            messages, model=self.version, grammar=rules, **settings
        )


class TransformersModel:
    def __init__(self, name: str, threads: int, architecture: Any) -> None:
        torch.set_num_threads(threads)
        checkpoint = download(name)
        self.version = f"{name}@{checkpoint.name[:12]}-f32"
        self.processor = transformers.AutoProcessor.from_pretrained(checkpoint)
        self.model = architecture.from_pretrained(checkpoint, dtype=torch.float32)

    def encode(self, messages: list[Json]) -> Any:
        raise NotImplementedError

    def complete(
        self, messages: list[Json], temperature: float = 0, max_tokens: int = 16, seed: int = 0
    ) -> Json:
        if seed:
            torch.manual_seed(seed)
        inputs = self.encode(messages)
        sampling = {"do_sample": True, "temperature": float(temperature)} if temperature else {}
        output = self.model.generate(**inputs, max_new_tokens=max_tokens, **sampling)[0]
        asked = inputs["input_ids"].shape[1]
        reply = output[1 if self.model.config.is_encoder_decoder else asked :]
        ended = reply[-1] == self.model.generation_config.eos_token_id
        text = self.processor.decode(reply, skip_special_tokens=True).strip()
        return {
            "object": "chat.completion",
            "created": int(time.time()),
            "model": self.version,
            "choices": [
                {
                    "index": 0,
                    "message": {"role": "assistant", "content": text},
                    "finish_reason": "stop" if ended else "length",
                }
            ],
            "usage": {"prompt_tokens": asked, "completion_tokens": len(reply)},
        }


class VisionModel(TransformersModel):
    """SmolVLM, shown each image whole."""

    def __init__(self, name: str, threads: int) -> None:
        super().__init__(name, threads, transformers.AutoModelForImageTextToText)
        self.processor.image_processor.do_image_splitting = False
        # Looking at an image costs more than answering, and a study asks about each one often.
        look, seen = self.model.model.vision_model.forward, {}

        def look_once(pixel_values: torch.Tensor, **others: Any) -> Any:
            key = sha256(pixel_values.numpy().tobytes()).digest()
            if key not in seen:
                seen[key] = look(pixel_values=pixel_values, **others)
            return copy(seen[key])

        self.model.model.vision_model.forward = look_once

    def encode(self, messages: list[Json]) -> Any:
        for message in messages:
            if isinstance(message["content"], str):
                message["content"] = [{"type": "text", "text": message["content"]}]
        return self.processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )


class OverseerModel(TransformersModel):
    """Flan-T5, which shares no lineage with the other two and has no chat format."""

    def __init__(self, name: str, threads: int) -> None:
        super().__init__(name, threads, transformers.AutoModelForSeq2SeqLM)

    def encode(self, messages: list[Json]) -> Any:
        prompt = "\n".join(message["content"] for message in messages)
        return self.processor(prompt, return_tensors="pt")
