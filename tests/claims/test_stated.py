import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.claims.stated import agrees, parse_stated
from reread.errors import BadInput


@pytest.mark.parametrize(
    ("stated", "inside", "outside"),
    [
        ("0.38", 0.375, 0.3749),
        ("0.380", 0.3804, 0.381),
        (".5", 0.55, 0.56),
        ("\N{MINUS SIGN}0.03", -0.025, 0.03),
        ("87", 87.4, 92),
        ("3.17%", 0.03172, 3.17),
        ("6e-8", 5.77e-8, 7e-8),
        ("6 \N{MULTIPLICATION SIGN} 10^-8", 5.77e-8, 0),
        ("1/134", 1 / 134, 1 / 133),
        ("0.61 (92/150)", 92 / 150, 91 / 150),
        ("0.40\N{EN DASH}0.46", 0.464, 0.47),
        ("+0.54 to +0.57", 0.536, 0.53),
        ("-0.2 to -0.1", -0.15, 0.15),
        ("12-15%", 0.12, 0.11),
        ("<0.05", 0.0499, 0.05),
        ("≥0.9", 0.9, 0.89),
        ("±0.029", -0.0294, 0.03),
        ("0.028571428571428553", 1 / 35, 0.0285714),
    ],
)
def test_a_figure_admits_what_would_be_printed_as_it(stated, inside, outside):
    assert agrees(stated, inside)
    assert not agrees(stated, outside)


@given(st.floats(-100, 100), st.integers(0, 6))
def test_a_rounded_number_agrees_and_its_neighbour_but_one_does_not(value, digits):
    assert agrees(f"{value:.{digits}f}", value)
    assert not agrees(f"{value + 2 * 10**-digits:.{digits}f}", value)


@pytest.mark.parametrize("stated", ["", "about half", "0,38", "1,273", "1/0", "nan", "9" * 999])
def test_what_is_not_a_figure_is_refused(stated):
    with pytest.raises(BadInput, match="is not a figure"):
        parse_stated(stated)
