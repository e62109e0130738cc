"""What the store keeps about a call."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

Part = dict[str, Any]
"""`{"text": ...}`, `{"image": pixel digest}`, or another kind that a script sent."""

Ending = Literal["complete", "truncated", "blocked"]

LEGACY = "legacy"
"""The origin of a reply from a cache whose keys had no draw, or kept no request."""


class Message(Struct, frozen=True):
    role: str
    """system, user, assistant or tool."""
    parts: list[Part]


class Request(Struct, frozen=True, omit_defaults=True):
    """Everything that a model sees, in one form for every provider."""

    model: str
    messages: list[Message]
    settings: dict[str, Any]
    deployment: str | None = None

    @property
    def parts(self) -> list[Part]:
        return [part for message in self.messages for part in message.parts]

    @property
    def texts(self) -> list[str]:
        return [part["text"] for part in self.parts if isinstance(part.get("text"), str)]

    @property
    def images(self) -> list[str]:
        """Pixel digests."""
        return [part["image"] for part in self.parts if isinstance(part.get("image"), str)]


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0
    output: int = 0
    reasoning: int = 0


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str | None
    ending: Ending = "complete"
    finish_reason: str | None = None
    usage: Usage | None = None
    served_model: str | None = None
    protocol: str | None = None
    """The wire protocol that `body` is written in."""
    body: str | None = None
    origin: str | None = None
    """Where the reply came from, if reread did not make the call."""


class Note(Struct, frozen=True, omit_defaults=True):
    """What an imported log said about a call. No part of its identity."""

    cohort: str | None = None
    arm: str | None = None
    case_id: str | None = None
    condition: str | None = None
    reading: str | UnsetType | None = UNSET
    """The answer that the log's author read from the reply; None if they read none."""


class Call(Struct, frozen=True):
    """One stored reply, with what was asked."""

    key: str
    request: Request
    draw: int
    reply: Reply
    notes: list[Note]


class Legacy(Struct, frozen=True, omit_defaults=True):
    """A reply from a cache that kept a hash of the request, and not the request."""

    reply: Reply
    model: str | None = None
    temperature: str | None = None
    """As the cache spelt it, since `0` and `0.0` hash differently. None if it gave none."""


def user_message(prompt: str, image: str | None = None) -> Message:
    """A prompt as studies, `import` and `lookup` all send it: the image, then the text."""
    return Message("user", [{"image": image}, {"text": prompt}] if image else [{"text": prompt}])
