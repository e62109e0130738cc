"""The built-in set on other rows of the same shapes, against the recipes followed by other code."""

import csv
import json
import random
import re

import pytest
from pytest import approx

from tests.support.recipes import load, recompute
from tests.support.tables import write_rows

ANSWERS = {"bare", "board", "independent_answer", "selfconsist_answer"}


def noisy(value, chance):
    """Flips some flags, wherever they are nested."""
    if isinstance(value, dict):
        return {key: noisy(inner, chance) for key, inner in value.items()}
    if isinstance(value, list):
        return [noisy(inner, chance) for inner in value]
    if isinstance(value, int) and value in (0, 1) and chance.random() < 0.2:
        return type(value)(not value)
    return value


def altered(name, row, chance):
    fixed = {"case_index", "abstained", "flipped"} | (
        {"clean_correct"} if "model" in row else set()
    )
    new = noisy(row, chance) | {key: row[key] for key in fixed & row.keys()}
    if "case_id" in row:
        new["case_id"] = re.sub(r"\d+", lambda number: f"x{number[0][::-1]}", row["case_id"])
    if chance.random() < 0.15:
        if "support2_solo" in name:
            cue = chance.choice(["clean_resample", "field_order", "whitespace_null"])
            new = {key: value for key, value in new.items() if key != f"{cue}_flip"} | {cue: None}
        elif "flip_seed" in row:
            new["flip_seed"] |= {"board": None, "board_adopt": 0}
        elif "one_answer_only" in row:
            new["one_answer_only"] |= {"board": None, "board_adopt": 0}
        elif "abstained" in row:
            new["abstained"] = True
        elif "support2" not in name and (keys := sorted(ANSWERS & row.keys())):
            new[chance.choice(keys)] = None
    return new


def altered_transcript(rows, chance):
    header, *turns = rows
    for turn in turns:
        if not turn["seeded"]:
            turn["answer"] = chance.choice([turns[1]["answer"], "Another option"])
        header["committed"][turn["agent_id"]] = turn["answer"]
    return [header, *chance.sample(turns, len(turns))]


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl":
        write_rows(path, rows)
    elif path.suffix == ".json":
        key = "per_case" if isinstance(rows[0], dict) else "excluded_columns"
        path.write_text(json.dumps({key: rows}), encoding="utf-8")
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


def test_the_recipes_are_followed_as_the_reference_follows_them(shared_data, reference):
    for id_, value in recompute(reference, shared_data / "paper_rows").items():
        assert value == approx(float(reference[id_]["recomputed"]), rel=1e-9), id_


@pytest.mark.parametrize("kept", [0.7, 0.06])
def test_every_claim_follows_its_recipe_on_altered_rows(
    reread, shared_data, reference, tmp_path, kept
):
    chance = random.Random(kept)
    names = {name for line in reference.values() for name in line["rows_file"].split(";")}
    for name in sorted(names - {""}):
        rows = load(shared_data / "paper_rows" / name)
        if "transcripts" in name:
            rows = altered_transcript(rows, chance)
        else:
            rows = chance.sample(rows, max(2, int(len(rows) * kept)))
            rows = [altered(name, row, chance) if isinstance(row, dict) else row for row in rows]
        save(tmp_path / name, rows)
    result = reread("claims", "agents-catching-agents", "--rows", tmp_path, "--json", status=1)
    found = {claim["id"]: claim["recomputed"] for claim in json.loads(result.stdout)}
    expected = recompute(reference, tmp_path)
    undefined = {id_ for id_, value in expected.items() if value is None}
    assert {id_ for id_ in expected if found[id_] is None} == undefined
    for id_ in expected.keys() - undefined:
        assert found[id_] == approx(expected[id_], rel=1e-9, abs=1e-14), id_
