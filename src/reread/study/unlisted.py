"""Files among an archive's own that no checksum covers, of which `verify` can say nothing."""

from collections import Counter
from pathlib import Path

from reread.paths import walk
from reread.store.archive import FOLDERS
from reread.store.checksums import CHECKSUMS, inspect_checksums
from reread.store.contents import CACHE
from reread.store.files import composed


def unlisted_files(root: Path) -> Counter[str]:
    """How many each folder has, two levels down: deeper names may hold a case's id."""
    listed, problem = inspect_checksums(root)
    counts: Counter[str] = Counter()
    # The audit sees to cache/, and a study file that was never run has its own notice.
    for top in () if problem else sorted(set(FOLDERS) - {CACHE}):
        for parent, _, names in () if (root / top).is_symlink() else walk(root / top):
            folder = parent.relative_to(root)
            for name in names:
                path = composed((folder / name).as_posix())
                if not (path in listed or path == CHECKSUMS or name == "study.toml"):
                    counts["/".join(folder.parts[:2])] += not name.startswith(".")
    return +counts
