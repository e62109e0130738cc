"""The JSON line that `import` reads and `export` writes."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from reread.errors import BadInput
from reread.store.canonical import canonical_json
from reread.store.old_keys import prompt_and_image
from reread.store.records import Call, Note, Reply, Request, user_message

IMPORTED = "import"
BY_DIGEST = "sha256:"
INLINE_PNG = "data:image/png;base64,"

_Label = str | bool | int | float | None


class Whole(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What the plain fields cannot say, so that an exported call imports as the same call."""

    request: Request | None = None
    reply: Reply | None = None
    """With no text: that is the line's `response`."""
    images: list[str] = []
    """Those of `request`, each written as `image` would be."""


class Line(Struct, omit_defaults=True):
    model: Annotated[str, Meta(min_length=1)]
    prompt: str
    response: str | None
    temperature: float | None = None
    draw: Annotated[float, Meta(ge=0, lt=2**31, multiple_of=1)] | None = None
    """A float, since a data frame writes a column with gaps as floats."""
    image: str | None = None
    cohort: _Label = None
    arm: _Label = None
    case_id: _Label = None
    condition: _Label = None
    reading: _Label | UnsetType = UNSET
    reread: Whole | None = None

    def request(self, pixel_digest: str | None) -> Request:
        if not (self.reread and self.reread.request):
            settings = {"temperature": self.temperature or 0}
            return Request(self.model, [user_message(self.prompt, pixel_digest)], settings)
        whole = self.reread.request
        if (self.model, self.prompt) != (whole.model, _all_text(whole)):
            raise BadInput("`model` or `prompt` differs from the request in its `reread` field")
        return whole

    def reply(self) -> Reply:
        if self.reread and self.reread.reply:
            return msgspec.structs.replace(self.reread.reply, text=self.response)
        return Reply(self.response, origin=IMPORTED)

    def note(self) -> Note:
        reading = UNSET if self.reading is UNSET else _as_text(self.reading)
        cohort, arm, case_id = map(_as_text, (self.cohort, self.arm, self.case_id))
        return Note(cohort, arm, case_id, _as_text(self.condition), reading)


def _as_text(label: _Label) -> str | None:
    """As canonical JSON spells it, so that case 7.0 of a data frame is case 7."""
    return label if label is None or isinstance(label, str) else canonical_json(label).decode()


def line_of(call: Call, note: Note, images: list[str]) -> dict[str, Any]:
    """`images` are the request's, as they should be written."""
    request, reply = call.request, call.reply
    temperature = request.settings.get("temperature")
    line = Line(
        request.model,
        _all_text(request),
        reply.text,
        temperature if type(temperature) in (int, float) else None,
        call.draw,
        **msgspec.structs.asdict(note),
    )
    whole = Whole()
    plain = prompt_and_image(request)
    if plain and line.request(plain[1]) == request:
        line.image = images[0] if images else None
    else:
        whole.request, whole.images = request, images
    if line.reply() != reply:
        whole.reply = msgspec.structs.replace(reply, text=None)
    line.reread = whole if whole != Whole() else None
    fields: dict[str, Any] = msgspec.to_builtins(line)
    return fields


def _all_text(request: Request) -> str:
    return "\n\n".join(request.texts)
