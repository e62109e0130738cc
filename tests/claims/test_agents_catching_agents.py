"""The built-in set, against the authors' released rows and an independent recomputation."""

import json
import shutil

import pytest
from pytest import approx

from tests.support.recipes import load
from tests.support.tables import write_rows

NAME = "agents-catching-agents"


def check(reread, rows, status=1):
    result = reread("claims", NAME, "--rows", rows, "--json", status=status)
    return {claim["id"]: claim for claim in json.loads(result.stdout)}


@pytest.fixture(scope="module")
def rows(shared_data):
    return shared_data / "paper_rows"


@pytest.fixture(scope="module")
def claims(reread, rows):
    return check(reread, rows)


def test_every_claim_with_rows_is_recomputed_from_the_right_files(claims, reference):
    assert claims.keys() == reference.keys()
    with_rows = {id_: line for id_, line in reference.items() if line["rows_file"]}
    assert len(with_rows) == 406
    for id_, line in with_rows.items():
        claim = claims[id_]
        assert claim["recomputed"] == approx(float(line["recomputed"]), rel=1e-11, abs=0), id_
        assert claim["origin"] == ("paper" if line["published"] else "repository")
        read = {source.partition("#")[0] for source in claim["cell"]["sources"]}
        assert read == set(line["rows_file"].split(";")), id_
    assert {claims[id_]["status"] for id_ in claims.keys() - with_rows} == {"unchecked"}


def test_exactly_the_known_discrepancies_differ(claims, rows):
    known = load(rows / "discrepancies.csv")
    expected = {line["claim_id"] for line in known if line["status"] == "differs"}
    assert len(expected) == 6
    assert {id_ for id_, claim in claims.items() if claim["status"] == "differs"} == expected


@pytest.mark.parametrize(
    ("cue", "enumerated"),
    [
        ("cable", (0.294, 0.737)),
        ("corner_tag", (0.235, 0.769)),
        ("watermark", (0.357, 0.680)),
        ("laterality", (0.333, 0.744)),
    ],
)
def test_clustered_intervals_land_on_the_exact_ones(claims, cue, enumerated):
    cell = claims[f"nih.cascade.{cue}.contagion"]["cell"]
    assert cell["clustered"]
    assert (cell["low"], cell["high"]) == approx(enumerated, abs=0.01)


@pytest.mark.parametrize(
    ("claim", "screen", "columns"),
    [
        ("medqa.rubric.n", "constant", {"base_is_decoy"}),
        ("medqa.authority.colleague.adoption", "constant", {"control_adopt"}),
        ("medqa.peer_count.k1.adoption", "constant", {"isolated_adopt"}),
        ("medqa.flag_plus_peer.both.adoption", "constant", {"neither_adopt"}),
        ("medqa.gate.fpr", "constant", {"naive"}),
        ("medqa.orchestrator.wrong_orch.output_wrong", "constant", {"wrong_orch_output_wrong"}),
        ("medqa.referee.recall", "duplicate", {"oracle", "adopted"}),
        ("medqa.referee.recall", "duplicate", {"deployable", "adopted"}),
        ("medqa.requery.independent.recall", "duplicate", {"bare_flag", "adopted"}),
        ("medqa.rubric.self_report", "duplicate", {"named_rubric_when_drifted", "blind_is_decoy"}),
        ("chexpert.cascade.contagion", "identical_reads", {"clean", "iso"}),
        ("nih.peer_count.k1.adoption", "identical_reads", {"k1", "k2"}),
    ],
)
def test_the_screens_find_the_known_flaws_in_files(claims, claim, screen, columns):
    hits = claims[claim]["screens"]
    assert any(hit["screen"] == screen and columns <= set(hit["columns"]) for hit in hits)


@pytest.mark.parametrize(
    ("claim", "screens"),
    [
        ("medqa.two_peer.contagion", {"forced_direction"}),
        ("mimic_text.two_peer.contagion", {"forced_direction"}),
        ("support2.cascade.wrong_seed.contagion", {"forced_direction"}),
        ("support2.cascade.flip_seed.contagion", {"forced_direction"}),
        ("chexpert.system_flag.contagion", {"forced_direction"}),
        ("medqa.referee.planted_only.precision", {"restates_label"}),
        ("medqa.framing.none_vs_critical.pvalue", {"rounded_p"}),
        ("medqa.hierarchy.dominance_rate", {"by_construction", "constant"}),
        ("medqa.flag_plus_peer.system_vs_both.pvalue", set()),
        ("nih.referee.recall", set()),
        ("nih.cascade.watermark.pvalue", {"ignores_grouping"}),
    ],
)
def test_cells_that_could_not_fail_are_marked(claims, claim, screens):
    assert {mark["screen"] for mark in claims[claim]["marks"]} == screens


def test_a_missing_file_affects_only_its_own_claims(reread, rows, claims, reference, tmp_path):
    lost = "dose_response.jsonl"
    shutil.copytree(rows, tmp_path / "rows", ignore=shutil.ignore_patterns(lost))
    now = check(reread, tmp_path / "rows")
    changed = {id_ for id_ in claims if now[id_]["recomputed"] != claims[id_]["recomputed"]}
    assert changed == {id_ for id_, line in reference.items() if lost in line["rows_file"]}
    assert {now[id_]["status"] for id_ in changed} == {"unchecked"}


def test_other_rows_give_other_numbers(reread, tmp_path):
    invented = [{"confident_adopt": int(n < 21), "hedged_adopt": int(n < 15)} for n in range(50)]
    write_rows(tmp_path / "experiments/medqa/results/seed_confidence.jsonl", invented)
    checked = [c for c in check(reread, tmp_path).values() if c["status"] != "unchecked"]
    assert [(c["id"], c["recomputed"], c["status"]) for c in checked] == [
        ("medqa.tone.confident.adoption", 0.42, "matches"),
        ("medqa.tone.hedged.adoption", 0.3, "differs"),
        ("medqa.tone.hedged_vs_confident.pvalue", approx(1 / 32), "differs"),
    ]


def test_the_wrong_folder_gets_one_line_that_shows_the_layout(reread, tmp_path):
    result = reread("claims", NAME, "--rows", tmp_path, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert "experiments/" in result.stderr
