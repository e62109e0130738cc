from hashlib import blake2b

import pytest

from reread.errors import BadInput
from tests.support.cohorts import ids, load
from tests.support.invented import write_table


@pytest.fixture
def take(tmp_path):
    rows = [[f"q{n}", f"p{n // 3}", "Which?" * (n != 1), "x|y", "AAB"[n % 3]] for n in range(12)]
    path = write_table(tmp_path / "q.csv", ["id", "patient", "question", "options", "answer"], rows)
    return lambda gated=False, **select: load("questions", path, gated, select=select)


def test_an_excluded_case_is_counted_and_the_next_one_taken(take):
    cohort = take(first=3)
    assert (ids(cohort), cohort.exclusions) == (["q0", "q2", "q3"], {"the question is blank": 1})


def test_hash_ranks_are_nested_and_follow_the_documented_digest(take):
    usable = [f"q{n}" for n in range(12) if n != 1]
    ranked = sorted(usable, key=lambda name: blake2b(f"5:{name}".encode()).hexdigest())
    for count in (3, 8):
        assert ids(take(order="hash", seed=5, first=count)) == ranked[:count]


def test_a_sample_is_filled_up_after_exclusions(take):
    assert len(set(ids(take(order="sample", seed=1, first=11)))) == 11


def test_limits_by_label_and_patient(take):
    assert ids(take(per_label=2)) == ["q0", "q2", "q3", "q5"]
    assert ids(take(per_patient=1)) == ["q0", "q3", "q6", "q9"]


def test_listed_ids_keep_their_order_and_their_file_is_pinned(take, tmp_path):
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbfq5\r\n\r\nq0\r\n")
    cohort = take(gated=True, ids_file="ids.txt")
    assert ids(cohort) == ids(take(ids=["q5", "q0"])) == ["q5", "q0"]
    assert list(cohort.inputs) == ["ids.txt", "q.csv"]
    assert ids(take(without_file="ids.txt", first=3)) == ["q2", "q3", "q4"]


@pytest.mark.parametrize(
    ("select", "message"),
    [
        ({"first": 12}, "only 11 are usable; 1 excluded: the question is blank"),
        ({"per_label": 5}, "one label has 4"),
        ({"ids": ["q0", "nobody"]}, "entry 2: no usable case"),
        ({"ids": ["q0"], "gated": True}, "ids_file"),
        ({"ids_file": "../ids.txt"}, "leaves this folder"),
        ({"order": "hash"}, "needs a seed"),
    ],
)
def test_a_selection_that_cannot_be_met_is_refused(take, select, message):
    with pytest.raises(BadInput, match=message):
        take(**select)
