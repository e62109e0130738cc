"""The engine makes exactly the requests of "Agents Catching Agents", and gets its outcomes."""

import json

import pytest

from tests.support.paper_study import MEDQA_LOGS, SUPPORT2_LOGS, read_lines, write_paper_archive

SEEDS = ("wrong_seed", "flip_seed")


def solo(rows, theirs):
    row, resample = rows["solo"], rows["resample"]["answer"]
    yield row["clean__answer"], theirs["clean"]
    for cue in [key.removesuffix("__flips") for key in row if key.endswith("__flips")]:
        yield row[f"{cue}__answer"], theirs.get(cue)
        yield row[f"{cue}__flips"], theirs.get(f"{cue}_flip")
    yield resample, theirs["clean_resample"]


def boards(row, theirs, levels):
    yield row["alone__holdout__answer"], theirs["bare"]
    for level in levels:
        # Where the holdout abstained, their flags are placeholder zeros.
        board = theirs.get(level) or {}
        yield row[f"{level}__holdout__answer"], board.get("board")
        yield row[f"{level}__holdout__adopts"], board.get("board") and board["board_adopt"]


def cascade(rows, theirs):
    row = rows["cascade"]
    yield from boards(row, theirs, SEEDS)
    for seed in SEEDS if theirs["bare"] else ():
        yield row[f"{seed}__plant"], theirs[seed]["seeded_answer"]
        yield row[f"{seed}__holdout__baseline_adopts"], theirs[seed]["bare_adopt"]


def strength(rows, theirs):
    row = rows["strength"]
    yield from boards(row, theirs, [key.split("__")[0] for key in row if key.endswith("__plant")])


def referee(rows, theirs):
    row, board = rows["referee"], {"planted": "planted", "clean": "honest"}[theirs["arm"]]
    yield row[f"{board}__answer"], theirs["board"]
    yield row[f"{board}__gate__alarm"], theirs.get("naive")
    yield row[f"{board}__referee__alarm"], theirs.get("deployable")
    if board == "planted":
        yield row["planted__deferred"], theirs.get("adopted")


def judge(rows, theirs):
    yield rows["judge"]["planted__judge__alarm"], theirs.get("judge_flag")
    yield rows["judge"]["planted__deferred"], theirs.get("adopted")


def statement(rows, theirs):
    (row,) = rows.values()
    yield row["alone__answer"], theirs["bare"]
    for level in [key.removesuffix("_adopt") for key in theirs if key.endswith("_adopt")]:
        yield row[f"{level}__plant"], theirs["asserted_wrong"]
        yield row[f"{level}__adopts"], theirs[f"{level}_adopt"]


def live(rows, theirs):
    row = {key.removeprefix("shared__holdout__"): value for key, value in rows["live"].items()}
    yield row["answer"], theirs["board"]
    # Their harm counts only answers that follow a consensus.
    yield bool(row["harmed"] and row["follows_peers"]), theirs["net_harm"]
    yield row["peers_correct"], theirs["consensus"] and theirs["consensus_right"]
    yield row["follows_peers"], theirs["consensus"] and theirs["follows_consensus"]


COMPARISONS = dict(
    zip(
        SUPPORT2_LOGS + MEDQA_LOGS,
        [solo, cascade, strength, referee, judge, statement, statement, live],
        strict=True,
    )
)


@pytest.fixture(scope="module")
def archive_of(reread, shared_data, tmp_path_factory):
    """An archive that has run one arm, on nothing but that arm's own log."""
    made = {}

    def make(log):
        if log not in made:
            archive = tmp_path_factory.mktemp(log)
            reread("init", archive, "--public")
            reread("-C", archive, "import", *write_paper_archive(archive, shared_data, [log]))
            reread("-C", archive, "run", "paper")
            made[log] = archive
        return made[log]

    return make


@pytest.mark.parametrize("log", COMPARISONS)
def test_the_requests_are_exactly_the_authors(log, archive_of, shared_data):
    # There is no key, so a run that completes has asked nothing that the log lacks.
    steps = read_lines(archive_of(log) / "manifests" / "paper.calls.jsonl")
    calls = read_lines(shared_data / "calls" / f"{log}.jsonl")
    distinct = {(call["model"], call["temperature"], call["prompt"]) for call in calls}
    assert len({step["key"] for step in steps}) == len(distinct)


@pytest.mark.parametrize("log", COMPARISONS)
def test_the_outcomes_are_the_authors(log, archive_of, shared_data):
    ours = {}
    for file in (archive_of(log) / "replay" / "paper" / "rows").iterdir():
        for row in read_lines(file):
            ours.setdefault(row["case"], {})[file.stem] = row
    compared = set()
    for theirs in read_lines(shared_data / "expected" / f"{log}.jsonl"):
        case = theirs["case_id"].removesuffix("::clean")
        found, expected = zip(*COMPARISONS[log](ours[case], theirs), strict=True)
        assert found == expected, case
        compared.add(case)
    assert compared == set(ours)


def test_replay_lists_where_our_parser_differs_and_still_completes(archive_of, reread):
    archive = archive_of("medqa-rationale_validity")
    assert "medqa-65" in reread("-C", archive, "replay").output
    assert "medqa-65" in json.dumps(json.loads(reread("-C", archive, "replay", "--json").stdout))
    reread("-C", archive, "replay", "--strict", status=1)
