import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.errors import BadInput
from reread.tables import database as loading
from reread.tables.database import in_memory, open_database

plain = st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.5, 2**63, "", "},{"])
nested = st.lists(plain, max_size=2) | st.dictionaries(st.sampled_from("xy"), plain, min_size=1)
some_rows = st.lists(
    st.dictionaries(st.sampled_from("ab"), plain | nested, min_size=1), min_size=1, max_size=4
)


def select(sql, **sources):
    with open_database(lambda name: in_memory(sources[name])) as database:
        return database.query(sql)[0]


def test_rows_keep_their_order_and_every_column_across_pieces(monkeypatch):
    monkeypatch.setattr(loading, "PIECE_BYTES", 30)
    rows = [{"n": 0, "flag": None}, {"n": -1}, {"n": 2.5}, {"flag": True}, {"late": {"a": "},{"}}]
    result = select("SELECT * FROM arm", arm=rows)
    assert result.columns == ["n", "flag", "late"]
    assert result.rows == [[row.get(name) for name in result.columns] for row in rows]


@settings(max_examples=60, deadline=None)
@given(some_rows)
def test_where_the_pieces_end_changes_no_value_and_no_type(rows):
    sql = "SELECT *, typeof(COLUMNS(*)) FROM arm"
    whole = select(sql, arm=rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "PIECE_BYTES", 1)
        assert select(sql, arm=rows) == whole


def test_a_source_without_rows_takes_nothing_from_the_others():
    arms = {"kept": [{"case": "x", "flag": True}], "void": []}
    assert select("SELECT count(*) FROM void", **arms).rows == [[0]]
    joined = select('SELECT flag FROM kept LEFT JOIN void USING ("case")', **arms)
    assert joined.rows == [[True]]
    with pytest.raises(BadInput, match="void has no rows"):
        select("SELECT flag FROM kept UNION SELECT flag FROM void", **arms)
