"""The keys under which hash-only caches would have filed a request."""

from collections.abc import Callable

from reread.store.canonical import digest
from reread.store.pixels import Pixels
from reread.store.png import default_pngs
from reread.store.records import Request

FindPixels = Callable[[str], Pixels | None]


def old_keys(request: Request, draw: int, find: FindPixels = lambda _: None) -> list[str]:
    """The best match first. Empty if the request has anything that the old keys ignored."""
    plain = prompt_and_image(request)
    if plain is None or request.deployment or list(request.settings) != ["temperature"]:
        return []
    (prompt, image), temperature = plain, request.settings["temperature"]
    if image:
        pixels = find(image) if temperature == 0 else None
        return _image_keys(request.model, prompt, pixels) if pixels else []
    unnumbered = [_hash(request.model, prompt)] if temperature == 0 else []
    unnumbered += [_hash(request.model, spelling, prompt) for spelling in _spellings(temperature)]
    numbered = numbered_keys(request, draw)
    return numbered + unnumbered if draw else unnumbered + numbered


def numbered_keys(request: Request, draw: int) -> list[str]:
    """The one format that tells draws apart."""
    plain = prompt_and_image(request)
    spellings = _spellings(request.settings.get("temperature"))
    return [_hash(request.model, each, str(draw), plain[0]) for each in spellings] if plain else []


def prompt_and_image(request: Request) -> tuple[str, str | None] | None:
    """None unless the request is one prompt, with at most one image."""
    if len(request.messages) != 1 or request.messages[0].role != "user":
        return None
    parts = request.messages[0].parts
    if any(len(part) != 1 for part in parts):
        return None
    match parts:
        case [{"text": prompt}]:
            return prompt, None
        case [{"image": image}, {"text": prompt}] | [{"text": prompt}, {"image": image}]:
            return prompt, image
    return None


def _spellings(temperature: object) -> list[str]:
    if not isinstance(temperature, int | float):
        return []
    whole = int(temperature)
    return [f"{whole}.0", str(whole)] if whole == temperature else [str(temperature)]


def _image_keys(model: str, prompt: str, pixels: Pixels) -> list[str]:
    """They hash the film as 8-bit grey, saved by Pillow with its default settings."""
    image = pixels.image()
    grey = image.convert("L")
    if grey.convert(image.mode).tobytes() != pixels.data:
        return []
    return [f"{model}:{digest(png + b'\0' + _utf8(prompt))}" for png in default_pngs(grey)]


def _hash(*fields: str) -> str:
    return digest(_utf8("\0".join(fields)))


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
