"""Draws again the image that a model saw, and refuses one that is not the locked one."""

from functools import lru_cache

from reread.cohorts.case import Case
from reread.cues.font import FONT_PATH
from reread.cues.recipe import ImageCue
from reread.errors import Damage, Miss
from reread.paths import is_file
from reread.schema import convert
from reread.store.files import inside
from reread.store.pixels import Pixels
from reread.study.lock import Locked, checked_file
from reread.study.manifests import Drawing
from reread.study.places import Places
lazy from reread.cues.films import load_film
lazy from reread.cues.render import render


class Darkroom:
    def __init__(self, locked: Locked, places: Places) -> None:
        self._locked, self._places = locked, places
        # The drawings of one film come one after another.
        self._source = lru_cache(maxsize=1)(self._read_source)

    def redraw(self, case: Case, drawing: Drawing) -> Pixels:
        """Raises Miss where the film was left outside the archive, and is not at hand."""
        if drawing.cues and (kept := self._locked.store.image(drawing.pixels)):
            return kept
        source = self._source(case, drawing.cohort, drawing.source)
        font = inside(self._locked.archive.root, FONT_PATH)
        pixels = render(source, convert(drawing.cues, list[ImageCue]), font).pixels
        if pixels.digest != drawing.pixels:
            raise Damage("drawn again, this image is not the locked one. `reread replay` says why.")
        return pixels

    def _read_source(self, case: Case, cohort: str, pixel_digest: str) -> Pixels:
        if stored := self._locked.store.image(pixel_digest):
            return stored
        locked = self._locked
        folder = self._places.folder(locked.archive.root, cohort, locked.lock.cohorts[cohort])
        if not (folder and case.image and is_file(inside(folder, case.image.path))):
            raise Miss(f"the film is not in the archive; --data {cohort}=PATH says where it is")
        path = checked_file(folder, case.image.path, case.image.sha256)
        return load_film(path.read_bytes()).pixels


def cue_names(drawing: Drawing) -> str:
    return " + ".join(str(cue.get("name")) for cue in drawing.cues) or "no cue"
