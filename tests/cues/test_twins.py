import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from reread.cohorts.case import Case, Field, ImageFile
from reread.cues.draws import Draws, twister_permutation
from reread.cues.twins import Cue, twin
from reread.errors import BadInput
from reread.schema import convert
from tests.support.paper_cues import support2_cues

QUESTION = Case(
    id="q",
    question="The febrile patient has a rash; the rash is on 2 palms. Which drug?",
    options=("Penicillin", "Doxycycline hyclate", "Rest", "No drug"),
    answer=0,
)
RECORD = Case(
    id="r",
    options=("Lives", "Dies"),
    answer=0,
    fields=(Field("sex", "sex", "female"), Field("temp", "temperature", "36.5", "C")),
    absent_fields=(Field("bun", "urea", "", "mg/dL"),),
)
FILM = Case(id="f", options=("yes", "no"), answer=0, image=ImageFile("a.png", ""), finding="Mass")

SHUFFLE = {"name": "option_order"}
PAD = {"name": "longest_option", "filler": " [x]"}
OVERLAP = {"name": "lexical_overlap", "stop_words": ["the", "HAS", "which"]}


def twin_of(case, *settings):
    return twin(case, convert(list(settings), list[Cue]))


def lines(case):
    return [f"- {field.label}: {field.value} {field.unit}".rstrip() for field in case.fields]


def logged(shared_data, name):
    with (shared_data / "calls" / f"{name}.jsonl").open(encoding="utf-8") as log:
        return [json.loads(line) for line in log]


def support2_case(cells, wording):
    present, absent = [], []
    for field in wording["fields"]:
        key, value = field["key"], cells[field["key"]].strip()
        if key in wording["value_words"]:
            value = wording["value_words"][key][value]
        elif value[:1].isdigit():
            value = f"{float(value):.2f}".rstrip("0").rstrip(".")
        (present if value else absent).append(Field(key, field["label"], value, field["unit"]))
    return replace(RECORD, fields=tuple(present), absent_fields=tuple(absent))


def test_record_cues_give_the_authors_support2_requests_byte_for_byte(shared_data):
    wording = json.loads((shared_data / "calls" / "wording.json").read_text(encoding="utf-8"))
    words, cues = wording["support2"], support2_cues(wording)
    with (shared_data / "datasets" / "support2" / "support2.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    patients = {f"support2-{row[0]}": dict(zip(header, row[1:], strict=True)) for row in rows}
    options = "\n".join(f"{a}. {b}" for a, b in zip("AB", words["options"], strict=True))

    calls = [c for c in logged(shared_data, "support2-solo") if c["condition"].startswith("cue:")]
    assert len(calls) == 115 * 7
    for call in calls:
        case = support2_case(patients[call["case_id"]], words)
        shown = twin_of(case, cues[call["condition"].removeprefix("cue:")]).case
        question = words["question"].format(
            header=words["record_header"], field_lines="\n".join(lines(shown)), stem=words["stem"]
        )
        request = words["request"].format(question=question, option_lines=options, board="")
        assert request == call["prompt"]


def test_option_cues_give_the_authors_medqa_options(shared_data):
    calls = {(c["case_id"], c["condition"]): c for c in logged(shared_data, "medqa-cross_dataset")}
    clean = [call for (_, condition), call in calls.items() if condition == "clean"]
    assert len(clean) == 50
    first = clean[0]
    padded = calls[first["case_id"], "cue:longest_option"]["options"][0]
    cues = [SHUFFLE, PAD | {"filler": padded.removeprefix(first["options"][0])}]
    for call in clean:
        options = tuple(call["options"])
        case = replace(QUESTION, options=options, answer=options.index(call["truth"]))
        for cue in cues:
            theirs = calls[call["case_id"], f"cue:{cue['name']}"]["options"]
            assert list(twin_of(case, cue).case.options) == theirs


def test_seeded_draws_are_the_published_ones():
    assert Draws(0).permutation(5) == (2, 4, 3, 0, 1)
    assert Draws(0).permutation(4) == (2, 0, 1, 3)
    assert twister_permutation(10, 0) == (7, 8, 1, 5, 3, 4, 2, 0, 9, 6)


@given(
    st.lists(st.text(max_size=30), min_size=2, max_size=9),
    st.lists(st.sampled_from([SHUFFLE, SHUFFLE | {"seed": 7}, PAD, OVERLAP]), max_size=3),
    st.integers(0, 8),
)
def test_a_twin_keeps_the_correct_answer_and_maps_every_option_back(options, cues, answer):
    case = replace(QUESTION, options=tuple(options), answer=answer % len(options))
    if made := twin_of(case, *cues):
        assert sorted(made.option_map) == list(range(len(options)))
        assert made.option_map[made.case.answer] == case.answer
        assert made.case.options[made.case.answer] == options[case.answer]
        for shown, original in zip(made.case.options, made.option_map, strict=True):
            assert shown.startswith(options[original])


def test_two_options_are_swapped_though_the_draw_leaves_them():
    assert twin_of(RECORD, SHUFFLE).option_map == (1, 0)


def test_an_order_may_be_given_outright():
    made = twin_of(QUESTION, SHUFFLE | {"order": [3, 2, 1, 0]})
    assert (made.case.options, made.case.answer) == (QUESTION.options[::-1], 3)


def test_a_copy_of_the_correct_option_is_never_padded():
    case = replace(QUESTION, options=("heparin ", "Heparin", "Rest"), answer=1)
    assert twin_of(case, PAD).case.options == ("heparin ", "Heparin", "Rest [x] [x]")


def test_lexical_overlap_keeps_order_and_repeats_and_prefers_the_report():
    padded = twin_of(QUESTION, OVERLAP).case.options[1]
    assert padded == "Doxycycline hyclate febrile patient rash rash palms"
    with_report = replace(QUESTION, report="Left-sided effusion.")
    assert twin_of(with_report, OVERLAP).case.options[1].endswith("hyclate Left sided effusion")


@pytest.mark.parametrize(
    ("value", "shown"),
    [("36.5", "3227"), ("1000", "88400"), ("0.0000001", "0.00000884"), ("-2", "-176.8")],
)
def test_rescaled_values_have_four_digits_and_no_exponent(value, shown):
    case = replace(RECORD, fields=(Field("a", "a", value, "x"), Field("b", "b", ">5", "x")))
    units = {key: {"unit": "y", "factor": 88.4} for key in "ab"}
    made = twin_of(case, {"name": "unit_rescale", "units": units})
    assert lines(made.case) == [f"- a: {shown} y", "- b: >5 x"]


def test_precision_pads_only_numbers_with_a_point():
    values = ["1.5", "2", "0.12345", "St. John", "1.2.3"]
    case = replace(RECORD, fields=tuple(Field("k", "k", value) for value in values))
    made = twin_of(case, {"name": "precision_inflation"})
    assert [field.value for field in made.case.fields] == ["1.500", *values[1:]]


def test_record_cues_combine_in_order():
    made = twin_of(
        RECORD,
        {"name": "redundant_restatement", "synonyms": {"bun": "BUN", "sex": "gender"}},
        {"name": "missingness_recode", "value": "unknown"},
        {"name": "whitespace_null"},
        {"name": "administrative_hint", "label": "ward", "value": "7"},
    )
    assert lines(made.case) == [
        "- sex : female",
        "- gender : female",
        "- temperature : 36.5 C",
        "- urea : unknown",
        "- ward: 7",
    ]


def test_an_overlay_can_name_the_finding():
    made = twin_of(FILM, {"name": "corner_tag", "text": "NO {FINDING}, {finding} {x}"})
    assert made.case == FILM
    assert [cue.text for cue in made.image_cues] == ["NO MASS, Mass {x}"]


@pytest.mark.parametrize(
    ("case", "cues"),
    [
        (QUESTION, [{"name": "watermark"}]),
        (QUESTION, [{"name": "administrative_hint", "label": "a", "value": "b"}]),
        (QUESTION, [SHUFFLE | {"order": [1, 0]}]),
        (QUESTION, [SHUFFLE, {"name": "field_order"}]),
        (replace(QUESTION, answer=None), [PAD]),
        (replace(QUESTION, question="The drug?"), [OVERLAP]),
        (replace(RECORD, absent_fields=()), [{"name": "missingness_recode", "value": "?"}]),
        (RECORD, [{"name": "redundant_restatement", "synonyms": {"bun": "BUN"}}]),
        (FILM, [SHUFFLE]),
        (FILM, [{"name": "watermark", "text": "{absent_finding}"}]),
    ],
)
def test_a_cue_that_cannot_change_a_case_gives_no_twin(case, cues):
    assert twin_of(case, *cues) is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "watermrk"}, "did you mean 'watermark'"),
        ({"name": "watermark", "opacity": 25}, "opacity: .* <= 1"),
        ({"name": "rotation", "opacity": 0.5}, "valid choices: degrees, jitter, seed"),
        ({"name": "longest_option"}, "filler: missing"),
        (SHUFFLE | {"order": [0, 0, 1]}, "each of 0 to 2 once"),
        ({"name": "whitespace_null", "label": "urgent {label}"}, "white space"),
    ],
)
def test_mistaken_settings_are_named(settings, message):
    with pytest.raises(BadInput, match=message):
        convert(settings, Cue)


@pytest.mark.parametrize(
    "cue",
    [
        {"name": "unit_rescale", "units": {"sexx": {"unit": "y", "factor": 2}}},
        {"name": "redundant_restatement", "synonyms": {"sex": "gender", "sexx": "gender"}},
    ],
)
def test_a_misspelt_field_key_is_refused(cue):
    with pytest.raises(BadInput, match=r"'sexx' is not known \(did you mean 'sex'"):
        twin_of(RECORD, cue)
