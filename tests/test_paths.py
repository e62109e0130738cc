"""A folder that may not be read is never taken for an empty one."""

import ast
import errno
import os
from functools import partial
from pathlib import Path

import pytest

from reread import paths
from tests.support.provider import fake_provider
from tests.support.studies import question_archive, snapshot


@pytest.fixture
def deny(monkeypatch):
    """Injected, since permissions do not hold for root. `stat` is refused below a folder."""

    def guarded(folder, call, path, *arguments, **options):
        if not isinstance(path, int):
            at = Path(os.fsdecode(path))
            if folder in (at.parents if call.__name__ == "stat" else [at]):
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return call(path, *arguments, **options)

    def refuse(folder, *calls):
        for name in calls:
            monkeypatch.setattr(os, name, partial(guarded, folder, getattr(os, name)))

    return refuse


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_what_is_not_there_is_absent(tmp_path):
    file = write(tmp_path / "file")
    (tmp_path / "loop").symlink_to("loop")
    for name in ("none", "file/below", "loop", "x" * 5000):
        assert not paths.exists(tmp_path / name)
        assert paths.matching(tmp_path / name, "*") == list(paths.walk(tmp_path / name)) == []
    assert (paths.is_file(file), paths.is_dir(file), paths.is_dir(tmp_path)) == (True, False, True)


def test_scan_does_not_call_an_unreadable_file_clean(reread, tmp_path, deny):
    deny(write(tmp_path / "sub" / "notes.txt").parent, "stat")
    said = reread("-C", tmp_path, "scan", tmp_path, status=1).stdout
    assert "not scanned: Permission denied" in said


def test_scan_does_not_go_on_without_the_gated_text(reread, tmp_path, deny):
    page = write(tmp_path / "page.txt")
    (tmp_path / "gated").mkdir()
    deny(tmp_path / "gated", "stat", "listdir")
    assert "gated: Permission denied" in reread("-C", tmp_path, "scan", page, status=2).stderr


@pytest.mark.parametrize("call", ["stat", "scandir"])
def test_import_passes_over_no_unreadable_log(reread, tmp_path, deny, call):
    root, logs = tmp_path / "archive", tmp_path / "logs"
    reread("init", root, "--public")
    write(logs / "a.jsonl")
    deny(write(logs / "sub" / "b.jsonl").parent, call)
    assert "Permission denied" in reread("-C", root, "import", logs, status=2).stderr


def test_prune_drops_nothing_if_the_manifests_cannot_be_listed(reread, tmp_path, deny, monkeypatch):
    root = question_archive(tmp_path / "archive")
    with fake_provider(answer=lambda _: "A") as server:
        reread("-C", root, "run", "trial", env=server.environment)
    before = snapshot(root / "cache")
    deny(root / "manifests", "listdir", "scandir")
    assert "Permission denied" in reread("-C", root, "prune", "--yes", status=2).stderr
    monkeypatch.undo()
    assert snapshot(root / "cache") == before != {}


def test_the_source_uses_none_of_the_tests_that_hide_errors():
    hiding = {"exists", "is_file", "is_dir", "glob", "rglob", "walk"}
    uses = [
        f"{file}:{node.lineno}"
        for file in Path(paths.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in hiding and file != Path(paths.__file__)
    ]
    assert uses == []
