"""Decides from the words given to `diff` which versions of which studies to compare."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from reread.errors import BadInput
from reread.evidence.changes import Difference
from reread.evidence.comparison import compare
from reread.evidence.pending import compare_with_edits, is_edited
from reread.evidence.studies import locked_studies
from reread.evidence.versions import History, Version, in_folder, named_version
from reread.store.archive import Archive, is_archive
from reread.study.layout import study_names
from reread.study.lock import Locked
from reread.study.places import Places
from reread.study.previous import previous_run

HERE = "this archive"


def differences(
    root: Path, words: Sequence[str], places: Places, show_gated: bool
) -> list[Difference]:
    """Each word is a study of the archive at `root`, or a version: the older, then the newer."""
    known = study_names(root)
    names = [word for word in words if word in known and not is_archive(Path(word))]
    given = [word for word in words if word not in names]
    if len(given) > 2:
        raise BadInput(f"at most two versions can be compared, not {', '.join(given)}")
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not given:
            studies = locked_studies(Archive(root), names)
            return [
                _latest(locked, History(root, scratch), places, show_gated) for locked in studies
            ]
        versions = [named_version(root, word, scratch) for word in given]
        old, new = versions if len(given) == 2 else (versions[0], in_folder(Archive(root), HERE))
        return list(_between(old, new, names, show_gated))


def _latest(locked: Locked, history: History, places: Places, show_gated: bool) -> Difference:
    """The last thing that happened to a study: edits since its run, or else that run."""
    if is_edited(locked, places):
        return compare_with_edits(locked, places, show_gated)
    if previous := previous_run(locked):
        difference = Difference(study=locked.name, old="the run before", new="the last run")
        return compare(previous, locked, difference, show_gated)
    if not locked.gated and (earlier := history.before(locked)):
        difference = Difference(study=locked.name, old=earlier.label, new=HERE)
        return compare(earlier.studies[locked.name], locked, difference, show_gated)
    note = "Nothing has been edited since it was run, and no earlier run is at hand."
    return Difference(study=locked.name, old="its lock", new="its files", notes=[note])


def _between(
    old: Version, new: Version, names: list[str], show_gated: bool
) -> Iterator[Difference]:
    single = [version for version in (old, new) if version.is_one_lock]
    if len(single) == 2:
        (was,), (now,) = old.studies.values(), new.studies.values()
        yield compare(
            was, now, Difference(study=now.name, old=old.label, new=new.label), show_gated
        )
        return
    for name in names or (single[0].studies if single else new.studies | old.studies):
        difference = Difference(study=name, old=old.label, new=new.label)
        if name in old.studies and name in new.studies:
            compare(old.studies[name], new.studies[name], difference, show_gated)
        elif name in old.studies or name in new.studies:
            _alone(difference, *((old, new) if name in old.studies else (new, old)))
        else:
            raise BadInput(f"{name} has a lock neither in {old.label} nor in {new.label}")
        here = new.studies.get(name) if new.label == HERE else None
        if here and not here.study_file_is_unchanged():
            difference.notes.append(f"Edits since the last run: see `reread diff {name}`.")
        yield difference


def _alone(difference: Difference, holder: Version, other: Version) -> None:
    if holder.studies[difference.study].gated and not other.may_hold_gated:
        difference.notes.append(f"Not compared: it is gated, and {other.label} has no gated store.")
    else:
        difference.only_in, difference.differs = holder.label, True
