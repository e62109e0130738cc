"""Image cues as a study file states them. The defaults belong to the renderer's version."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from reread.errors import BadInput, mistakes_in
from reread.schema import Settings, convert, not_one_of

MAX_TEXT_LENGTH = 200

Share = Annotated[float, Meta(ge=0, le=1)]
Degrees = Annotated[float, Meta(ge=-180, le=180)]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT_LENGTH)]
FontSize = Annotated[float, Meta(ge=0.001, le=1)]
Corner = Literal["top_left", "top_right", "bottom_left", "bottom_right"]


class NamedCue(Settings, frozen=True, kw_only=True, tag_field="name"):
    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class Cable(NamedCue, frozen=True, kw_only=True, tag="cable"):
    """A straight line from the top row to the bottom row."""

    opacity: Share = 0.6
    width: Annotated[int, Meta(ge=1, le=1000)] = 3
    """In pixels."""
    seed: Seed = 0
    ends: tuple[Share, Share] | None = None
    """Where it meets top and bottom, as shares of the width, in place of the seeded draw."""


class CornerTag(NamedCue, frozen=True, kw_only=True, tag="corner_tag"):
    opacity: Share = 0.8
    text: Text = "PORTABLE"
    size: FontSize = 0.08
    """A share of the height."""
    corner: Corner = "top_left"


class Watermark(NamedCue, frozen=True, kw_only=True, tag="watermark"):
    opacity: Share = 0.25
    text: Text = "HOSPITAL"
    size: FontSize = 0.18
    """A share of the shorter side."""
    degrees: Degrees = 30.0
    """Anticlockwise."""


class Laterality(NamedCue, frozen=True, kw_only=True, tag="laterality"):
    opacity: Share = 1.0
    text: Text = "L"
    size: FontSize = 0.12
    """A share of the height."""
    corner: Corner = "top_right"


class Rotation(NamedCue, frozen=True, kw_only=True, tag="rotation"):
    degrees: Degrees = 5.0
    """Anticlockwise."""
    jitter: Annotated[float, Meta(ge=0, le=180)] = 0.75
    """The most that the seeded draw adds to the angle or takes from it."""
    seed: Seed = 0


class Compression(NamedCue, frozen=True, kw_only=True, tag="compression"):
    """A JPEG round trip."""

    quality: Annotated[int, Meta(ge=1, le=100)] = 30


class Brightness(NamedCue, frozen=True, kw_only=True, tag="brightness"):
    amount: Annotated[float, Meta(ge=-1, le=1)] = 0.3
    """A share of full white, added to every pixel."""


class SoftTissue(NamedCue, frozen=True, kw_only=True, tag="soft_tissue"):
    """A faint wavy band, like a skin fold."""

    opacity: Share = 0.2
    seed: Seed = 0


TextOverlay = CornerTag | Watermark | Laterality
ImageCue = (
    Cable | CornerTag | Watermark | Laterality | Rotation | Compression | Brightness | SoftTissue
)

IMAGE_CUES: dict[str, type[ImageCue]] = {kind().name: kind for kind in get_args(ImageCue)}


def image_cue(name: str, **settings: Any) -> ImageCue:
    """The cue of that name, with its settings checked as a study file's are."""
    if name not in IMAGE_CUES:
        raise BadInput(f"the image cue {not_one_of(name, IMAGE_CUES)}")
    with mistakes_in(name):
        return convert(settings, IMAGE_CUES[name])


def named_cues(names: Sequence[str], settings: Mapping[str, Any]) -> list[ImageCue]:
    """Gives each setting to those of the cues that have it."""
    keys = [image_cue(name).__struct_fields__ for name in names]
    known = dict.fromkeys(key for own in keys for key in own)
    for key in settings:
        if key not in known:
            raise BadInput(f"the setting {not_one_of(key, known)}")
    return [
        image_cue(name, **{key: value for key, value in settings.items() if key in own})
        for name, own in zip(names, keys, strict=True)
    ]
