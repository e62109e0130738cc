from reread.release.cells import compare, computed, publishable
from reread.study.tabulate import cells_by_id
from reread.tables.spec import Aggregate, Mean, Rate, TableSpec


def test_scores_leave_only_as_means_of_many_and_are_marked_unchecked():
    scored = [{"case": f"c{n}", "rare": n < 3, "score": n / 20} for n in range(20)]
    released = {"r": [{"case": row["case"], "rare": row["rare"]} for row in scored]}
    columns = {
        "rate": Rate(of="rare"),
        "mean": Mean(of="score"),
        "few": Mean(of="score", where="rare"),
        "highest": Aggregate(of="max(score)"),
    }
    definitions = {"t": TableSpec(source="r", columns=columns, draws=100)}
    true = computed(definitions, {"r": scored}, strict=True)
    tables = publishable(definitions, true, released, {"r": scored}, {"r": scored})
    assert list(cells_by_id(tables)) == ["t.rate", "t.mean"]
    found = compare(tables, computed(definitions, released), grouping=False)
    assert (found.matched, list(found.unchecked.values())) == (1, [["t.mean"]])
