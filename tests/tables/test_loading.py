import json

from reread.tables.database import open_database


def test_rows_keep_their_order_and_every_column_across_pieces(monkeypatch):
    monkeypatch.setattr("reread.tables.database.ROWS_PER_PIECE", 2)
    rows = [{"n": 0, "flag": None}, {"n": -1}, {"n": 2.5}, {"flag": True}, {"late": {"a": "},{"}}]
    with open_database(lambda name: json.dumps(rows)) as database:
        result, _ = database.query("SELECT * FROM arm")
    assert result.columns == ["n", "flag", "late"]
    assert result.rows == [[row.get(name) for name in result.columns] for row in rows]
