"""Which call a path stands for, and which are refused by name."""

import re

from reread.models.wire.call import WireCall, parse_object

_GEMINI = re.compile(
    r"/(?P<version>v1(?:alpha|beta)?)/(?:models/|(?=tunedModels/))(?P<model>.+):(?P<method>\w+)"
)
_GENERATING = ("generateContent", "streamGenerateContent")
_MEASURING = ("batchEmbedContents", "countTokens", "embedContent")
_OPENAI = {"/v1/chat/completions": None, "/v1/embeddings": "embeddings"}
_FEATURES = {
    "/projects/|/publishers/": "Vertex AI",
    "/batches|:batchGenerate|:asyncBatch": "the Batch API",
    "/files|/upload": "the Files API",
    "/cachedContents": "explicit caching",
    "/interactions": "the Interactions API",
    "/responses": "the Responses API",
    "/v1/completions": "the text completions API",
    "/audio": "the audio API",
    "/images|:predict": "image and video generation",
    "/realtime|/ws/": "the live API",
    "/models(/[^:]*)?$": "listing models",
}


class Unsupported(Exception):
    """A feature that the endpoint neither records nor forwards."""


def check_supported(method: str, path: str) -> None:
    gemini = _GEMINI.fullmatch(path)
    known = gemini["method"] in _GENERATING + _MEASURING if gemini else path in _OPENAI
    if method != "POST" or not known:
        names = (name for pattern, name in _FEATURES.items() if re.search(pattern, path))
        raise Unsupported(
            f"{next(names, 'this request')} ({method} {path[:100]}) is not supported. Use "
            "generateContent, countTokens, embeddings or chat completions."
        )


def wire_call(path: str, body: bytes) -> WireCall:
    """For a supported path. Raises ValueError."""
    document = parse_object(body)
    if gemini := _GEMINI.fullmatch(path):
        method = gemini["method"]
        operation = method if method in _MEASURING else None
        stream = method == "streamGenerateContent"
        return WireCall("gemini", gemini["model"], document, operation, stream, gemini["version"])
    if not isinstance(model := document.get("model"), str):
        raise ValueError("it names no model")
    operation = _OPENAI[path]
    stream = bool(document.get("stream")) and operation is None
    return WireCall("openai", model, document, operation, stream)
