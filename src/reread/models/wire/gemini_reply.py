"""Gemini replies, to and from the neutral form, whole and streamed."""

from msgspec import Struct, convert, field

from reread.models.wire.call import Json, WireCall, without_nulls
from reread.store.records import Ending, Reply, Usage

STREAM_END = ""

_ENDINGS: dict[str | None, Ending] = {
    None: "complete",
    "STOP": "complete",
    "MAX_TOKENS": "truncated",
}
"""Every other finish reason says that the service withheld the answer."""
_REASONS = {"complete": "STOP", "truncated": "MAX_TOKENS", "blocked": "SAFETY"}


class _Part(Struct):
    text: str | None = None
    thought: bool | None = None


class _Content(Struct):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel"):
    index: int = 0
    content: _Content = field(default_factory=_Content)
    finish_reason: str | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Usage(Struct, rename="camel"):
    prompt_token_count: int = 0
    tool_use_prompt_token_count: int = 0
    candidates_token_count: int = 0
    thoughts_token_count: int = 0


class _Response(Struct, rename="camel"):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback = field(default_factory=_Feedback)
    usage_metadata: _Usage | None = None
    model_version: str | None = None


def read(document: Json, operation: str | None) -> Reply:
    """Raises ValueError for what is no reply."""
    if operation:
        if not document.keys() & {"embedding", "embeddings", "totalTokens"}:
            raise ValueError("it holds no result")
        return Reply(None)
    response = convert(document, _Response)
    counts, blocked = response.usage_metadata, response.prompt_feedback.block_reason
    if not (response.candidates or blocked or counts or response.model_version):
        raise ValueError("it holds no candidates")
    first = response.candidates[0] if response.candidates else _Candidate()
    texts = [
        part.text for part in first.content.parts if part.text is not None and not part.thought
    ]
    usage = None
    if counts:
        asked = counts.prompt_token_count + counts.tool_use_prompt_token_count
        usage = Usage(asked, counts.candidates_token_count, counts.thoughts_token_count)
    reason = blocked or first.finish_reason
    text = "".join(texts) if texts else None
    return Reply(text, _ENDINGS.get(reason, "blocked"), reason, usage, response.model_version)


def join(chunks: list[Json]) -> Json:
    """A stream as one reply. Raises ValueError if it was cut off."""
    whole: Json = {}
    candidates: dict[int, Json] = {}
    for chunk in chunks:
        convert(chunk, _Response)
        whole |= chunk
        for piece in chunk.get("candidates", []):
            candidate = candidates.setdefault(piece.get("index", 0), {"content": {"parts": []}})
            parts = candidate["content"]["parts"]
            for part in piece.get("content", {}).get("parts", []):
                if parts and _is_plain_text(parts[-1]) and _is_plain_text(part):
                    parts[-1] = {"text": parts[-1]["text"] + part["text"]}
                else:
                    parts.append(part)
            candidate |= {**piece, "content": {"role": "model", "parts": parts}}
    finished = candidates and all(each.get("finishReason") for each in candidates.values())
    if not (finished or whole.get("promptFeedback", {}).get("blockReason")):
        raise ValueError("the stream ended with no finish reason")
    return {**whole, "candidates": [candidates[index] for index in sorted(candidates)]}


def _is_plain_text(part: Json) -> bool:
    return len(part) == 1 and isinstance(part.get("text"), str)


def split(document: Json, call: WireCall) -> list[Json]:
    return [document]


def write(reply: Reply, call: WireCall) -> Json:
    """For a reply that was imported, or came by the other protocol."""
    parts = [] if reply.text is None else [{"text": reply.text}]
    content = {"role": "model", "parts": parts}
    candidate = {"index": 0, "content": content, "finishReason": _REASONS[reply.ending]}
    document: Json = {"candidates": [candidate], "modelVersion": reply.served_model}
    if usage := reply.usage:
        document["usageMetadata"] = {
            "promptTokenCount": usage.input,
            "candidatesTokenCount": usage.output,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": usage.input + usage.output + usage.reasoning,
        }
    return without_nulls(document)
