"""Turns a case's image and cues into the pixels that a model sees, and checks them in replay."""

from typing import Any

import msgspec

from reread.cohorts.case import ImageFile
from reread.cues.font import FONT_PATH
from reread.cues.recipe import Compression
from reread.errors import BadInput, Damage, mistakes_in
from reread.models.caller import Caller
from reread.paths import is_file
from reread.protocols.ask import Picture
from reread.store.canonical import canonical_json, digest
from reread.store.files import inside
from reread.store.pixels import MAX_IMAGE_FILE_BYTES, Pixels
from reread.study.job import Job, Result, Task
from reread.study.manifests import Drawing
lazy from reread.cues.films import load_film
lazy from reread.cues.render import RENDERER, render


class Pictures:
    """The images of one case. Its film is decoded once, however many arms look at it."""

    def __init__(self, job: Job, caller: Caller, task: Task, result: Result) -> None:
        self._job, self._caller, self._task, self._result = job, caller, task, result
        self._stores_sources = job.study.spec.cohorts[task.cohort].images == "stored"
        self._films: dict[ImageFile, tuple[Pixels, str] | None] = {}
        self._digests: dict[Picture, str] = {}
        self.pixels: dict[str, Pixels] = {}

    def digest_of(self, picture: Picture) -> str:
        if picture not in self._digests:
            drawing = self._drawing(picture)
            self._result.drawings.append(drawing)
            self._digests[picture] = drawing.pixels
        return self._digests[picture]

    def _drawing(self, picture: Picture) -> Drawing:
        cues: list[dict[str, Any]] = msgspec.to_builtins(picture.cues)
        locked = self._locked(picture.source, cues)
        by_codec = any(isinstance(cue, Compression) for cue in picture.cues)
        if locked and by_codec and (kept := self._caller.store.image(locked.pixels)):
            self.pixels[kept.digest] = kept
            self._result.cues_kept += 1
            return locked
        film = self._film(picture.source)
        if film is None:
            if locked is None:
                raise BadInput(self._absent_image())
            self._result.cues_not_redrawn += bool(cues)
            return locked
        drawing = self._draw(picture, cues, *film)
        if by_codec:
            self._caller.add_image(self.pixels[drawing.pixels])
        if locked is None or self._job.mode != "replay":
            return drawing
        self._result.cues_redrawn += bool(cues)
        if drawing.pixels != locked.pixels:
            names = " + ".join(cue.name for cue in picture.cues) or "none"
            self._result.mismatches.append(f"cue {names}: {self._cause(locked, drawing)}")
        return locked

    def _locked(self, file: ImageFile, cues: list[dict[str, Any]]) -> Drawing | None:
        wanted = canonical_json(cues)
        of_file = (each for each in self._task.drawings if each.file == file.sha256)
        return next((each for each in of_file if canonical_json(each.cues) == wanted), None)

    def _draw(
        self, picture: Picture, cues: list[dict[str, Any]], source: Pixels, rule: str
    ) -> Drawing:
        drawn = render(source, picture.cues, inside(self._job.study.root, FONT_PATH))
        self.pixels[drawn.pixels.digest] = drawn.pixels
        return Drawing(
            cohort=self._task.cohort,
            case=self._task.case.id,
            file=picture.source.sha256,
            rule=rule,
            source=source.digest,
            cues=cues,
            recipe=drawn.recipe,
            pixels=drawn.pixels.digest,
            covered=drawn.covered,
        )

    def _film(self, file: ImageFile) -> tuple[Pixels, str] | None:
        if file not in self._films:
            # Stored pixels come first: they need no decoder, and so depend on no library.
            film = self._films[file] = self._stored_film(file) or self._decoded_film(file)
            if film and self._stores_sources:
                self._caller.add_image(film[0])
        return self._films[file]

    def _stored_film(self, file: ImageFile) -> tuple[Pixels, str] | None:
        locked = next((each for each in self._task.drawings if each.file == file.sha256), None)
        pixels = self._caller.store.image(locked.source) if locked else None
        return (pixels, locked.rule) if locked and pixels else None

    def _decoded_film(self, file: ImageFile) -> tuple[Pixels, str] | None:
        folder = self._job.folders[self._task.cohort]
        if folder is None or not is_file(path := inside(folder, file.path)):
            return None
        place = f"the image of case #{self._task.number}" if self._job.gated else str(path)
        with path.open("rb") as opened:
            data = opened.read(MAX_IMAGE_FILE_BYTES + 1)
        if digest(data) != file.sha256:
            raise Damage(f"{place}: is not the file that the study pinned")
        with mistakes_in(place):
            film = load_film(data)
        return film.pixels, film.rule

    def _absent_image(self) -> str:
        return (
            f"the image of case #{self._task.number} is needed for a drawing that the lock does "
            f"not hold. Say where the data is with --data {self._task.cohort}=PATH."
        )

    def _cause(self, locked: Drawing, drawn: Drawing) -> str:
        if drawn.source != locked.source:
            return (
                "the same image file decodes to other pixels here "
                f"(locked by {locked.rule!r}, decoded by {drawn.rule!r})"
            )
        if self._job.renderer != RENDERER:
            return f"it was drawn by {self._job.renderer}, and this is {RENDERER}"
        if canonical_json(drawn.recipe) != canonical_json(locked.recipe):
            return f"its recipe was {locked.recipe}, and comes to {drawn.recipe} here"
        return "the same source, recipe and renderer give other pixels than the lock holds"
