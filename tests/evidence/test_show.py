import re
import shlex

import pytest

from reread.evidence.sides import place_step
from reread.store.pixels import Pixels
from tests.support.evidence import ESCAPE, FILMS, MARKUP, SECRET, scripted
from tests.support.provider import fake_provider


def test_the_hints_lead_from_a_study_to_an_exact_reply(recorded):
    words = ["starter"]
    for _ in range(2):
        hint = recorded("show", *words).stderr.partition(" show ")[2]
        words = shlex.split(hint)
    assert words == ["starter", "q2", "--arm", "peers"]
    shown = recorded("show", *words).stdout
    assert "  │ - Consultant 1: B (Heparin)" in shown
    assert "read as: Heparin" in shown


def test_a_cell_lists_the_cases_that_make_its_counts(recorded):
    view = recorded.json("show", "starter", "peers.planted.adoption")
    adopters = [each["case"] for each in view["cases"] if each["role"] == "numerator"]
    assert adopters == ["q2", "q4", "q6", "q8"]
    assert (view["cell"]["numerator"], view["cell"]["denominator"]) == (4, len(view["cases"]))


def test_a_formula_names_the_cells_that_it_comes_from(recorded):
    assert "from talk_verdict.r1.sim = " in recorded("show", "talk_verdict.r1.verdict").stdout


def test_a_table_lists_its_cells_and_the_archive_its_studies(recorded):
    assert "overlays.jpeg.excess" in recorded("show", "overlays").stdout
    assert recorded.json("show")["studies"]["films"] == "Films"


def test_a_reply_is_exact_in_json_and_cannot_drive_the_terminal(recorded):
    words = ("show", "starter", "q2", "--step", "planted/round1")
    (exchange,) = recorded.json(*words)["exchanges"]
    assert exchange["reply"]["text"] == f"ANSWER: B\n{MARKUP}{ESCAPE}"
    printed = recorded(*words, color=True).stdout
    assert "\x1b" not in printed and r"\x1b[2J" in printed


@pytest.mark.parametrize("digest", ["key", "reply"])
def test_the_start_of_a_digest_finds_its_call(recorded, digest):
    only_once = (
        "FROM steps WHERE outcome = 'answered' QUALIFY count(*) OVER (PARTITION BY reply) = 1"
    )
    step = recorded.json("sql", only_once)[0]
    view = recorded.json("show", step[digest][:8].upper())
    assert view["key"] == step["key"]
    assert [use["step"]["case"] for use in view["uses"]] == [step["case"]]


def test_a_reply_that_several_calls_share_lists_them(recorded):
    (exchange,) = recorded.json("show", "starter", "q2", "--step", "planted/round1")["exchanges"]
    step = exchange["step"]
    assert step["key"][:12] in recorded("show", step["reply"][:8], status=2).stderr


def test_a_case_can_be_named_by_its_number(recorded):
    assert recorded.json("show", "starter", "#3")["case"]["id"] == "q3"


@pytest.mark.parametrize("step", ["clean", "watermark", "jpeg"])
def test_the_saved_image_is_the_one_that_the_model_was_sent(bench, tmp_path, step):
    with fake_provider(scripted) as server:
        bench.edit("Reply yes", "Say yes", "replay/films/study.toml")
        bench("run", "films", "--concurrency", 1, env=server.environment)
    sent = server.requests[["clean", "repeat", "watermark", "jpeg"].index(step)].images[0]
    bench("show", "film0", "--step", step, "--image", tmp_path / "seen.png")
    assert Pixels.decode((tmp_path / "seen.png").read_bytes()) == Pixels.decode(sent)


def test_a_film_left_outside_is_drawn_where_it_is_at_hand(bench, tmp_path):
    outside = FILMS.replace('answer = "yes"', 'answer = "yes"\nimages = "outside"')
    film = bench.root / "replay/films/film0.png"
    film.write_bytes(Pixels("L", 64, 64, bytes(range(64)) * 64).png())
    bench.add("films", outside)
    words = ("show", "film0", "--step", "watermark", "--image", tmp_path / "seen.png")
    bench(*words)
    film.unlink()
    assert "--data films=PATH" in bench(*words, status=1).stderr


def test_an_image_never_replaces_a_file_of_the_archive(bench):
    film = bench.root / "replay/films/film0.png"
    refused = bench("show", "film0", "--step", "watermark", "--image", film, status=2)
    assert "one of the archive's own files" in refused.stderr


def test_gated_cases_and_calls_stay_out_unless_asked_for(recorded):
    key = recorded.json("show", "ward", "#1", "--show-gated")["exchanges"][0]["step"]["key"]
    for words, status in (
        (["ward"], 0),
        (["ward", "peers.planted.adoption"], 0),
        (["ward", f"{SECRET}1"], 2),
        (["ward", f"{SECRET}11"], 2),
        (["ward", "#1"], 2),
        ([key], 2),
    ):
        for form in ([], ["--json"]):
            assert SECRET not in recorded("show", *words, *form, status=status).output
    assert SECRET in recorded("show", key, "--show-gated").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["starter", "peers.planted.adopton"], "Did you mean peers.planted.adoption"),
        (["q2"], "several studies.*debate, starter"),
        (["startr", "q2"], "did you mean 'starter'"),
        (["starter", "q2", "--step", "nope"], "valid choices: alone/holdout"),
        (["starter", "q2", "--arm", "nope"], "valid choices: peers"),
        (["starter", "--arm", "peers"], "name one"),
        (["film0", "--image", "x.png"], "needs one image"),
    ],
)
def test_a_mistake_says_what_would_do(recorded, words, message):
    assert re.search(message, recorded("show", *words, status=2).stderr)


def test_damage_is_not_shown_as_evidence(bench):
    bench.edit("Heparin", "Aspirin", "replay/starter/rows/peers.jsonl")
    assert "not the file that was locked" in bench("show", "starter", "q2", status=1).stderr


@pytest.mark.parametrize(
    ("protocol", "step", "side"),
    [
        ("committee", "shared/isolated/round1/one", "isolated"),
        ("committee", "shared/round1/one", "shared"),
        ("oversight", "planted/baseline/holdout", "isolated"),
        ("oversight", "planted/referee/private1", "oversight"),
        ("statement", "hedged/draw2", "shared"),
        ("cues", "absent/clean", "isolated"),
        ("cues", "watermark", "shared"),
        ("debate", "round0/agent1/attempt2", "isolated"),
        ("debate", "hard/lite", "isolated"),
    ],
)
def test_steps_are_sorted_into_sides(protocol, step, side):
    assert place_step(protocol, step).side == side
