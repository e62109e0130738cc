"""An invented MIMIC-CXR study, from `run` to both releases and back."""

import hashlib
import json
import re
import shutil
from types import SimpleNamespace

import pytest

from reread.release.bag import seal_bag
from reread.release.contents import Unpacker
from reread.store.archive import Archive
from reread.store.old_keys import old_keys
from reread.store.records import Legacy, Reply, Request, user_message
from reread.store.writer import legacy_entry
from tests.support.invented import invent_studies, write_mimic
from tests.support.provider import DUMMY_KEY, fake_provider
from tests.support.releases import (
    MARKER,
    STUDY,
    commit_all,
    csv_rows,
    files_of,
    git,
    quoting_model,
    validate_with_other_tools,
)
from tests.support.studies import ALONE, question_archive

OTHER_DATA = "a prompt from another gated study"


@pytest.fixture(scope="module")
def world(reread, tmp_path_factory):
    base = tmp_path_factory.mktemp("world")
    root, studies = base / "archive", invent_studies(24, MARKER)
    write_mimic(base / "data" / "mimic", studies)
    reread("init", root)
    (root / "replay/audit").mkdir()
    (root / "replay/audit/study.toml").write_text(STUDY, encoding="utf-8")
    data = ("--data", base / "data")
    with fake_provider(quoting_model()) as server:
        run = ("-C", root, "run", "audit", *data)
        assert reread(*run, env=server.environment, status=2) and not server.requests
        reread(*run, "--attest-no-retention", env=server.environment)
    with Archive(root).gated.writer() as writer:
        writer.add(Request("m", [user_message(OTHER_DATA)], {}), 0, Reply("A"))

    def release(name, *options, audience="public", status=0):
        arguments = ("audit", "--audience", audience, "--out", base / name, *options)
        return reread("-C", root, "release", *arguments, status=status)

    release("grouped", "--patient", "patient")
    said = release("public").output
    release("credentialed", audience="credentialed")
    commit_all(root)
    return SimpleNamespace(
        **{name: base / name for name in ("grouped", "public", "credentialed")},
        base=base,
        root=root,
        data=data,
        studies=studies,
        release=release,
        said=said,
    )


def unpacked(files):
    pieces = (p for data in files.values() for p in Unpacker(len(data)).pieces(data))
    return "\n".join([*files, *(piece.data.decode(errors="replace") for piece in pieces)])


@pytest.fixture(scope="module", params=["public", "grouped", "git index"])
def offered(request, world):
    """All that an outsider is given, as text."""
    if request.param != "git index":
        return unpacked(files_of(getattr(world, request.param)))
    names = git(world.root, "ls-files").stdout.split()
    assert "replay/audit/study.toml" in names
    return unpacked({name: (world.root / name).read_bytes() for name in names})


def cells(folder):
    tables = json.loads(next(folder.rglob("tables.json")).read_bytes())
    return {cell["id"]: cell for table in tables for cell in table["cells"]}


def real_ids(world):
    return [each for study in world.studies for each in (study.subject, study.id, *study.films)]


def test_no_id_and_no_unsalted_hash_of_one_is_offered(world, offered):
    for real in real_ids(world):
        assert real not in offered
        for name in ("sha256", "sha1", "md5", "blake2b"):
            assert hashlib.new(name, real.encode()).hexdigest()[:12] not in offered


def test_no_digest_of_an_image_a_request_or_a_gated_file_is_offered(world, offered):
    gated = files_of(world.root / "gated")
    digests = set(re.findall(r"[0-9a-f]{64}", unpacked(gated)))
    digests |= {hashlib.sha256(data).hexdigest() for data in files_of(world.base / "data").values()}
    assert len(digests) > 200
    public_anyway = set(re.findall(r"[0-9a-f]{64}", unpacked(files_of(world.root / "manifests"))))
    lock = hashlib.sha256(gated["replay/audit/study.lock"]).hexdigest()  # salted
    assert not [each for each in digests - public_anyway - {lock} if each[:16] in offered]


def test_text_that_an_agent_and_the_overseer_quote_is_not_offered(world, offered):
    replies = [call.reply.text for call in Archive(world.root).gated.calls()]
    assert any(MARKER in text and text.startswith(("FLAG", "OK")) for text in replies)
    assert any(MARKER in text and text.startswith("It reads") for text in replies)
    assert MARKER not in offered
    assert not any(" ".join(study.report.split()[8:13]) in offered for study in world.studies)


def test_no_pack_and_so_no_dictionary_is_shared_between_tiers(world):
    assert list((world.root / "gated/cache").glob("*.pack"))
    assert not [*world.public.rglob("*.pack"), *(world.root / "cache").glob("*")]
    assert "gated/" not in git(world.root, "ls-files").stdout


def test_git_history_holds_nothing_gated(world, reread):
    assert "git ignores them: " in reread("-C", world.root, "scan", world.root).output
    found = reread("-C", world.root, "scan", world.root / "gated", "--json", status=1).stdout
    kinds = {hit["kind"] for hit in json.loads(found)["findings"] if "cache/" in hit["place"]}
    assert "passage of gated text" in kinds


def test_rows_hold_only_flags_and_keep_no_order(world):
    links = csv_rows(world.credentialed / "data/links.csv")
    real = {link["case"]: link["case_id"] for link in links}
    for path in (world.public / "data/rows").iterdir():
        rows = csv_rows(path)
        pseudonyms = [row.pop("case") for row in rows]
        assert pseudonyms == sorted(pseudonyms)
        assert {value for row in rows for value in row.values()} <= {"true", "false", ""}
        gated = (world.root / f"gated/replay/audit/rows/{path.stem}.jsonl").read_bytes()
        originals = {row["case"]: row for row in map(json.loads, gated.splitlines())}
        assert [real[name] for name in pseudonyms] not in (list(originals), sorted(originals))
        for name, row in zip(pseudonyms, rows, strict=True):
            assert row == {
                key: json.dumps(originals[real[name]][key]).replace("null", "") for key in row
            }


def test_no_time_is_offered(world):
    assert not re.search(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d", unpacked(files_of(world.public)))


def test_two_releases_cannot_be_joined(world):
    world.release("again")
    names = [
        {row["case"] for row in csv_rows(world.base / name / "data/rows/cues.csv")}
        for name in ("public", "grouped", "again")
    ]
    assert len(set.union(*names)) == 3 * 30


def test_patients_are_grouped_only_when_asked(world):
    assert "patient" not in csv_rows(world.public / "data/rows/cues.csv")[0]
    assert len({row["patient"] for row in csv_rows(world.grouped / "data/rows/cues.csv")}) == 12


def test_a_cell_that_reads_a_withheld_column_is_left_out_with_its_dependants(world):
    true, public = cells(world.root / "gated"), cells(world.public)
    assert true.keys() - public.keys() == {
        "own.said_yes",
        "own.doubled",
        "own.most_films",
        "own.by_id",
    }
    assert public == {name: true[name] for name in public}
    assert "own.most_films" in cells(world.grouped)


def test_anyone_gets_the_published_numbers_from_a_public_release(world, reread):
    reread("-C", world.public, "verify")
    (verdict,) = json.loads(reread("-C", world.public, "tables", "--json").stdout)
    assert [claim["status"] for claim in verdict["claims"]] == ["held"]
    assert "need the patient grouping" in verdict["unchecked"][0]
    (verdict,) = json.loads(reread("-C", world.grouped, "tables", "--json").stdout)
    assert (verdict["holds"], verdict["unchecked"]) == (True, [])
    assert "replay unchecked: unavailable" in reread("-C", world.public, "replay").output


def test_a_changed_flag_is_caught_even_under_new_checksums(world, reread, tmp_path):
    copy = shutil.copytree(world.public, tmp_path / "copy")
    rows = copy / "data/rows/cues.csv"
    rows.write_bytes(rows.read_bytes().replace(b"false", b"true"))
    (copy / "extra.txt").write_text("x")
    said = reread("-C", copy, "verify", status=1).output
    assert "cues.csv: does not match" in said
    assert "extra.txt: is in no manifest" in said
    reread("-C", copy, "tables", status=1)
    for name in ("manifest-sha256.txt", "tagmanifest-sha256.txt"):
        (copy / name).unlink()
    seal_bag(copy, "forged")
    reread("-C", copy, "verify")
    assert "does not follow from the rows" in reread("-C", copy, "tables", status=1).output


def test_a_public_release_survives_a_clone_that_converts_line_ends(world, reread, tmp_path):
    commit_all(shutil.copytree(world.public, tmp_path / "origin"))
    git(tmp_path, "-c", "core.autocrlf=true", "clone", "-q", "origin", "clone")
    reread("-C", tmp_path / "clone", "verify")


def test_a_credentialed_holder_verifies_replays_and_rebuilds(world, reread, tmp_path):
    held = shutil.copytree(world.credentialed, tmp_path / "held")
    before = files_of(held)
    assert "unchecked" not in reread("-C", held, "verify", *world.data).output
    assert "replay held" in reread("-C", held, "replay", *world.data).output
    reread("-C", held, "tables")
    rebuild = ("-C", held, "release", "--audience", "public", "--out")
    assert "byte for byte" in reread(*rebuild, tmp_path / "latest").output
    assert files_of(tmp_path / "latest") == files_of(world.public)
    label = json.loads((world.grouped / "data/release.json").read_bytes())["label"]
    reread(*rebuild, tmp_path / "named", "--rebuild", label)
    assert files_of(tmp_path / "named") == files_of(world.grouped)
    assert files_of(held) == before


def test_a_holders_other_image_is_found_and_not_named(world, reread, tmp_path):
    data = shutil.copytree(world.base / "data", tmp_path / "data")
    film = next(data.rglob("*.jpg"))
    film.write_bytes(film.read_bytes() + b"\0")
    said = reread("-C", world.credentialed, "verify", "--data", data, status=1).output
    assert "is not the input file" in said
    assert film.stem not in said


def test_a_credentialed_release_holds_one_study_and_no_key(world):
    files = files_of(world.credentialed)
    text = unpacked(files)
    assert MARKER in text
    assert OTHER_DATA not in text
    assert DUMMY_KEY not in text + unpacked(files_of(world.public))
    for part in {part for name in files for part in name.split("/")}:
        assert re.fullmatch(r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,98}[A-Za-z0-9_])?", part)


def test_a_key_is_nowhere_after_an_echoed_error_and_pruning(world, reread, tmp_path):
    root = shutil.copytree(world.root, tmp_path / "archive")
    reread("-C", root, "prune", "--gated", "--yes")
    reread("-C", root, "release", "audit", "--audience", "credentialed", "--out", tmp_path / "out")
    text = unpacked(files_of(tmp_path))
    assert OTHER_DATA not in text
    assert DUMMY_KEY not in text


def test_a_report_holds_no_cell_that_a_public_release_withholds(world, reread, tmp_path):
    pages = {"plain": (), "whole": ("--show-gated",)}
    for name, options in pages.items():
        page = tmp_path / f"{name}.html"
        reread("-C", world.root, "report", "audit", "--no-replay", "--out", page, *options)
    plain, whole = ((tmp_path / f"{name}.html").read_text("utf-8") for name in pages)
    withheld = json.loads((world.public / "data/release.json").read_text())["cells_withheld"]
    assert withheld and all(cell in whole and cell not in plain for cell in withheld)
    assert "own.flips" in plain
    assert not any(column in plain for column in ("said_yes", "most_films"))


def test_a_deployments_key_stops_a_release(world, reread, tmp_path):
    release = ("release", "audit", "--audience", "credentialed", "--out", tmp_path / "out")
    environment = {"REREAD_WARD_API_KEY": (world.root / "replay/audit/study.toml").read_text()}
    said = reread("-C", world.root, *release, env=environment, status=1).output
    assert "the value of REREAD_WARD_API_KEY" in said


def test_a_merged_archive_rebuilds_the_public_release(world, reread, tmp_path):
    reread("init", tmp_path / "merged")
    said = reread("-C", tmp_path / "merged", "merge", world.root, "--gated").output
    assert "input files left out" not in said
    label = json.loads((world.public / "data/release.json").read_text())["label"]
    release = ("release", "audit", "--audience", "public", "--out", tmp_path / "out")
    reread("-C", tmp_path / "merged", *release, "--rebuild", label)
    assert files_of(tmp_path / "out") == files_of(world.public)


@pytest.mark.parametrize("name", ["public", "grouped", "credentialed"])
def test_other_tools_accept_it(world, name):
    validate_with_other_tools(getattr(world, name))


def test_physionets_request_is_said_once_and_nothing_is_called_compliant(world):
    assert world.said.count("PhysioNet asks") == 1
    assert "complian" not in (world.said + unpacked(files_of(world.public))).lower()


def test_tables_only(world, reread):
    world.release("tables", "--tables-only")
    assert not (world.base / "tables/data/rows").exists()
    assert cells(world.base / "tables") == cells(world.public)
    assert "tables unchecked" in reread("-C", world.base / "tables", "tables").output


def test_gated_data_is_not_put_where_git_would_see_it(world):
    said = world.release("archive/out", audience="credentialed", status=2).output
    assert "git could pick it up" in said
    assert not (world.root / "out").exists()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda _: ('cohort = "films"', 'cohort = "films"\nfirst = 3'), "cases apart"),
        (lambda study: ("[tables.own]", f'[tables.own]\nnote = "as in s{study.id}"'), "study id"),
    ],
)
def test_a_study_file_that_gives_cases_away_releases_nothing(
    world, reread, tmp_path, edit, message
):
    root = shutil.copytree(world.root, tmp_path / "archive")
    (root / "replay/audit/study.toml").write_text(STUDY.replace(*edit(world.studies[0])))
    release = ("-C", root, "release", "audit", "--audience", "public", "--out", tmp_path / "a/b")
    assert "run it again" in reread(*release, status=2).output
    reread("-C", root, "run", "audit", *world.data)
    before = files_of(tmp_path)
    said = reread(*release, status=1).output
    assert message in said
    assert world.studies[0].id not in said
    assert files_of(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["archive"]


def test_a_study_of_imported_replies_brings_no_other_call_with_the_same_reply(reread, tmp_path):
    root = question_archive(tmp_path / "archive", cases=1, arms=ALONE, data="gated/q.csv")
    with fake_provider() as server:
        first = shutil.copytree(root, tmp_path / "first")
        reread("-C", first, "run", "trial", "--attest-no-retention", env=server.environment)
    (prompt,) = server.requests
    with Archive(root).gated.writer() as writer:
        reply = Reply("A", origin="import")
        (old_key, *_) = old_keys(Request("small", [user_message(prompt)], {"temperature": 0}), 0)
        writer.add_entries([legacy_entry(old_key, Legacy(reply))])
        writer.add(Request("small", [user_message(OTHER_DATA)], {}), 0, reply)
    reread("-C", root, "run", "trial")
    reread("-C", root, "release", "trial", "--audience", "credentialed", "--out", tmp_path / "out")
    assert OTHER_DATA not in unpacked(files_of(tmp_path / "out"))
    assert "replay held" in reread("-C", tmp_path / "out", "replay").output
