"""No command shows a gated id or text unless asked to, even when something has gone wrong."""

import shutil

import pytest
from click.testing import CliRunner

from reread.cli import main
from tests.support.invented import film_bytes, write_table
from tests.support.provider import failure, fake_provider
from tests.support.releases import MARKER, commit_all
from tests.support.studies import FILMS, MODEL, PEERS, QUESTIONS, edit_study, write_study

STUDIES = {
    "text": MODEL.format(provider="openai") + QUESTIONS.format(path="q.csv") + PEERS,
    "films": MODEL.format(provider="openai") + FILMS.format(path="films.csv", images="outside"),
}


def write_data(folder, more=""):
    options = [f"{MARKER} {word}" for word in ("one", "two", "three")]
    rows = [[f"{MARKER}-{n}", f"Is {MARKER} {n} well{more}?", *options, "A"] for n in range(2)]
    write_table(folder / "q.csv", ["id", "question", "A", "B", "C", "answer"], rows)
    write_table(folder / "films.csv", ["image"], [[f"{MARKER}.png"]])
    (folder / f"{MARKER}.png").write_bytes(film_bytes(more, format="PNG"))


@pytest.fixture(scope="module")
def recorded(reread, tmp_path_factory):
    base = tmp_path_factory.mktemp("gated")
    write_data(base / "data")
    reread("init", base / "archive")
    for name, text in STUDIES.items():
        write_study(base / "archive", text, name)
        run = ("-C", base / "archive", "run", name, "--data", base / "data", "--gated")
        for answer, status in ((lambda prompt: failure(400, prompt), 3), (quoting, 0)):
            with fake_provider(answer) as server:
                said = reread(*run, "--attest-no-retention", env=server.environment, status=status)
            assert server.requests
            assert MARKER not in said.output
    return base


def quoting(prompt):
    return "yes" if prompt.images else f"{prompt.splitlines()[0]}\nAnswer: A"


def leave_alone(root, data):
    pass


def change_wording(root, data):
    edit_study(root, "One letter.", "A letter.", "text")


def change_data(root, data):
    write_data(data, more=" today")


def lose_an_image(root, data):
    (data / f"{MARKER}.png").unlink()


def damage_rows(root, data):
    for path in root.glob("gated/replay/*/rows/*"):
        path.write_bytes(path.read_bytes()[:-9])


def lose_calls(root, data):
    for path in root.glob("gated/cache/calls-*"):
        path.chmod(0o600)
        path.unlink()


@pytest.mark.parametrize(
    "mishap", [leave_alone, change_wording, change_data, lose_an_image, damage_rows, lose_calls]
)
def test_no_command_shows_or_leaves_anything_gated(reread, recorded, tmp_path, mishap):
    root = shutil.copytree(recorded / "archive", tmp_path / "archive")
    data = ("--data", shutil.copytree(recorded / "data", tmp_path / "data"))
    mishap(root, data[1])
    commands = [
        *((name, *data) for name in ("verify", "replay", "diff")),
        *((name, study, *data) for name in ("cohort", "show", "rescore") for study in STUDIES),
        *(("run", study, "--dry-run", *data) for study in STUDIES),
        ("report", "--out", root / "report.html", *data),
        ("sql", "SELECT * FROM calls"),
        ("prune", "--gated"),
        ("tables",),
    ]
    for command in [("export",), *commands, *((*each, "--json") for each in commands)]:
        arguments = list(map(str, ("-C", root, *command)))
        said = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert "Usage:" not in said.output
        assert said.exit_code == 0 or mishap is not leave_alone, said.output
        assert MARKER not in said.output, command
    commit_all(root)
    reread("-C", recorded / "archive", "scan", root, "--no-calls")


def test_asked_for_by_name_it_is_shown_and_the_scan_finds_it(reread, recorded, tmp_path):
    archive = ("-C", recorded / "archive")
    assert MARKER in reread(*archive, "sql", "SELECT * FROM calls", "--csv", "--show-gated").stdout
    reread(*archive, "report", "--out", tmp_path / "page.html", "--show-gated")
    assert "id of a gated case" in reread(*archive, "scan", tmp_path, status=1).stdout
