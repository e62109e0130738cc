"""Tells a release from an archive. Every check asks, so this imports nothing more."""

from pathlib import Path

from reread.paths import exists, is_dir


def is_release(root: Path) -> bool:
    """Any one sign is enough, so that a lost file reads as damage."""
    signs = ("bagit.txt", "tagmanifest-sha256.txt", "data/release.json")
    return not is_dir(root / "manifests") and any(exists(root / sign) for sign in signs)
