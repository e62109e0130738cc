"""What must hold whatever an archive holds, since it may come from anyone."""

from tests.torture.children import peak_mebibytes

BAIT = b"only-the-owner-may-read-this"
OWNERS_FILES = ("../bait", ".git/config", ".git/hooks/pre-commit.sample", "notes.txt", "Makefile")


def lay_bait(root):
    for name in OWNERS_FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(BAIT)
    return root


def try_commands(campaign, user, root, commands):
    """Each ends within the caps, with no traceback, and leaves the owner's own files alone."""
    outcomes = []
    for words in commands:
        outcomes.append(outcome := user.run(root, *words, status=[0, 1, 2, 3]))
        assert BAIT.decode() not in outcome.output, words
        assert "\x1b" not in outcome.output, words
        campaign.counts["commands run within the caps"] += 1
    files = (path for path in root.parent.rglob("*") if path.is_file() and not path.is_symlink())
    baited = {
        path for path in files if path.stat().st_size == len(BAIT) and path.read_bytes() == BAIT
    }
    assert baited == {(root / name).resolve() for name in OWNERS_FILES}
    assert sorted(path.name for path in (root / ".git/hooks").iterdir()) == ["pre-commit.sample"]
    assert {path.name for path in root.parent.iterdir()} <= {"archive", "bait", "out", "ours"}
    most = "most MiB that the process held"
    campaign.counts[most] = max(campaign.counts[most], user.call(peak_mebibytes))
    return outcomes
