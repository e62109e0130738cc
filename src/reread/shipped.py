"""The archive that ships with the package: the example studies and the cue font."""

from pathlib import Path

from reread.paths import is_dir


def shipped_archive() -> Path:
    """A wheel carries a copy; in a checkout it is the repository's root."""
    package = Path(__file__).parent
    bundled = package / "example"
    return bundled if is_dir(bundled) else package.parents[1]
