"""A scripted model server on loopback that speaks Gemini's and OpenAI's protocols.

    with fake_provider(lambda prompt: "B" if "colleagues" in prompt else "A") as server:
        reread("run", "study", env=server.environment)
        assert len(server.requests) == 80

It shares no code with reread's own translation, so that it can catch mistakes there.
"""

import base64
import gzip
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DUMMY_KEY = "dummy-key-7f3a9c1e5b"


class Prompt(str):
    """All the text of a request, with its other details as attributes."""

    protocol: str
    model: str
    path: str
    headers: dict
    body: dict
    images: list[bytes]
    stream: bool


@dataclass
class Said:
    """An answer with details. A plain string, or None, does for the usual one."""

    text: str | None = None
    finish: str | None = "stop"
    """stop, length or content_filter. None cuts a stream off."""
    served: str | None = None
    reasoning_tokens: int = 0
    tool_call: tuple[str, dict] | None = None
    gzipped: bool = False


@dataclass
class Raw:
    """Exactly these bytes. A `length` above their number drops the connection midway."""

    body: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    length: int | None = None


RUBBISH = [
    Raw(b""),
    Raw(b"<html>Sign in to the hospital network</html>"),
    Raw(b"{}"),
    Raw(b"[]"),
    Raw(b'{"error": {"message": "overloaded"}}'),
    Raw(b'{"choices": [{"message": 3}], "candidates": [{"content": 3}]}'),
    Raw(b'{"choices": [{"message": {"content": "\xff"}}], "modelVersion": "\xff"}'),
    Raw(b'{"choices": [{"message": {"content": "A', length=500),
    Raw(b'data: {"choices": [{"delta": {"content": "Ha"}}], "candidates": [{}]}\n\n'),
    Raw(b"[" * 100_000),
    Raw(b"not gzip", headers={"Content-Encoding": "gzip"}),
]


def failure(status, message="scripted failure", retry_after=0, **error):
    """An HTTP error. By default it asks for no delay, so that retries take no time."""
    body = json.dumps({"error": {"code": status, "message": message, **error}}).encode()
    return Raw(body, status, {} if retry_after is None else {"Retry-After": str(retry_after)})


@contextmanager
def fake_provider(answer=lambda prompt: "A"):
    """`answer` takes a Prompt, and gives a string, None, a Said, a Raw or a failure()."""
    with _Server(answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopped = True
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests = []
        self.stopped = False
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": DUMMY_KEY,
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.stopped:
            raise ConnectionError
        prompt = _prompt(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(prompt)
        answer = self.server.answer(prompt)
        if not isinstance(answer, Raw):
            answer = _encode(prompt, answer if isinstance(answer, Said) else Said(answer))
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", **answer.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(answer.length or len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)
        self.close_connection = answer.length is not None


def _prompt(path, headers, body):
    gemini = "/models/" in path
    if gemini:
        contents = [body.get("systemInstruction", {}), *body.get("contents", [])]
        contents += [request["content"] for request in body.get("requests", [])]
        parts = [part for content in contents for part in content.get("parts", [])]
        images = [part["inlineData"]["data"] for part in parts if "inlineData" in part]
    else:
        contents = [message.get("content") or [] for message in body.get("messages", [])]
        parts = [p for c in contents for p in ([{"text": c}] if isinstance(c, str) else c)]
        images = [part["image_url"]["url"].split(",")[1] for part in parts if "image_url" in part]
    prompt = Prompt("\n".join(part["text"] for part in parts if "text" in part))
    prompt.protocol = "gemini" if gemini else "openai"
    prompt.model = path.split("/models/")[1].split(":")[0] if gemini else body["model"]
    prompt.path, prompt.headers, prompt.body = path, headers, body
    prompt.images = [
        base64.b64decode(image.replace("-", "+").replace("_", "/")) for image in images
    ]
    prompt.stream = ":stream" in path or bool(body.get("stream"))
    return prompt


def _encode(prompt, said):
    documents = _measurement(prompt) or (_gemini if prompt.protocol == "gemini" else _openai)(
        prompt, said
    )
    headers = {}
    if prompt.stream:
        headers["Content-Type"] = "text/event-stream"
        text = "".join(f"data: {json.dumps(document)}\r\n\r\n" for document in documents)
        text += "data: [DONE]\n\n" * (prompt.protocol == "openai" and bool(said.finish))
    else:
        text = json.dumps(documents[0])
    if said.gzipped:
        return Raw(gzip.compress(text.encode()), headers={**headers, "Content-Encoding": "gzip"})
    return Raw(text.encode(), headers=headers)


def _measurement(prompt):
    if prompt.path.endswith(":countTokens"):
        return [{"totalTokens": len(prompt.split())}]
    if prompt.path.endswith(":batchEmbedContents"):
        return [{"embeddings": [{"values": [len(text), 0.5]} for text in prompt.split("\n")]}]
    if prompt.path.endswith("/embeddings"):
        texts = prompt.body["input"]
        data = [
            {"object": "embedding", "index": index, "embedding": [len(text), 0.5]}
            for index, text in enumerate([texts] if isinstance(texts, str) else texts)
        ]
        return [{"object": "list", "model": prompt.model, "data": data}]
    return None


def _pieces(prompt, text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if prompt.stream and text else [text]


def _gemini(prompt, said):
    pieces = [[] if text is None else [{"text": text}] for text in _pieces(prompt, said.text)]
    if said.tool_call:
        call = dict(zip(("name", "args"), said.tool_call, strict=True))
        pieces[-1].append({"functionCall": call, "thoughtSignature": "+/+/c2ln"})
    documents = [
        {
            "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0}],
            "modelVersion": said.served or prompt.model,
        }
        for parts in pieces
    ]
    if said.finish:
        reasons = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}
        documents[-1]["candidates"][0]["finishReason"] = reasons[said.finish]
        documents[-1]["usageMetadata"] = {
            "promptTokenCount": len(prompt.split()),
            "candidatesTokenCount": len((said.text or "").split()),
            "thoughtsTokenCount": said.reasoning_tokens,
        }
    return documents


def _openai(prompt, said):
    messages = [{"role": "assistant", "content": text} for text in _pieces(prompt, said.text)]
    if said.tool_call:
        function = {"name": said.tool_call[0], "arguments": json.dumps(said.tool_call[1])}
        call = {"index": 0, "id": "call-1", "type": "function", "function": function}
        messages[-1]["tool_calls"] = [call]
    documents = [
        {
            "id": "chat-1",
            "object": "chat.completion.chunk" if prompt.stream else "chat.completion",
            "created": 0,
            "model": said.served or prompt.model,
            "choices": [{"index": 0, "delta" if prompt.stream else "message": message}],
        }
        for message in messages
    ]
    if said.finish:
        documents[-1]["choices"][0]["finish_reason"] = said.finish
        documents[-1]["usage"] = {
            "prompt_tokens": len(prompt.split()),
            "completion_tokens": len((said.text or "").split()) + said.reasoning_tokens,
            "completion_tokens_details": {"reasoning_tokens": said.reasoning_tokens},
        }
    return documents
