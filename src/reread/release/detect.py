"""Tells a release from an archive. Every check asks, so this imports nothing more."""

from pathlib import Path


def is_release(root: Path) -> bool:
    """Any one sign is enough, so that a lost file reads as damage."""
    signs = ("bagit.txt", "tagmanifest-sha256.txt", "data/release.json")
    return not (root / "manifests").is_dir() and any((root / sign).exists() for sign in signs)
