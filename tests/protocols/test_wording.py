import pytest

from reread.errors import BadInput
from reread.protocols import sandbox
from reread.protocols.wording import Wording
from tests.support.scripted import checked_arm, question, report, run_arm, stubborn

ALONE = {"protocol": "alone", "model": "lite"}


def filled(source, phrases=None, **variables):
    wording = Wording({"key": source} | (phrases or {}))
    wording.check("key", variables)
    return wording.render("key", variables)


def test_a_tag_on_its_own_line_prints_nothing_and_any_other_keeps_its_line_end():
    source = "\n  {% for n in [1, 2] %}\n{{ n }}{% if loop.first %},{% endif %}\n{% endfor %}\n"
    assert filled(source) == "1,\n2"


def test_a_phrase_sees_the_variables_of_its_user():
    assert filled("<{{ start }}>", {"start": "{{ text | words(2) }}"}, text="a\n b c") == "<a b>"


def test_text_from_a_case_is_never_a_template():
    assert filled("{{ inner }}", {"inner": "{{ text }}"}, text="{{ 7 }} <b>") == "{{ 7 }} <b>"


def test_an_anchor_starts_at_the_findings():
    run = run_arm(ALONE, [report(1)], stubborn, {"instruction": "{{ anchor }}"})
    assert run.calls[0].prompt.endswith('\n\n"opacity number 1. IMPRESSION: as above. ..."')


@pytest.mark.parametrize(
    ("wording", "message"),
    [
        ({"case": "{{ questoin }}"}, r"wording.case: .*did you mean 'question'.*valid choices"),
        ({"choice": "{% if image %}{{ plant }}{% endif %}"}, r"instruction > choice: .*'plant'"),
        ({"case": "{{ options[0].leter }}"}, r"wording.case: line 1: .*did you mean 'letter'"),
        ({"case": "{% if image %}\n{% endif %}\n{{ x | wrods }}"}, r"line 3: .*mean 'words'"),
        ({"case": "{% if image %}"}, r"wording.case: line 1: Unexpected end"),
        ({"choice": "{{ instruction }}"}, "leads back"),
        ({"question": "Which?"}, "wording.question: a variable has this name"),
        ({"case": "{{ " + "9" * 5000 + " }}"}, "too long"),
        ({"case": "x" * 20_001}, "limit of 20,000"),
        ({"case": "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}"}, "nested too deeply"),
        ({"case": "{% for a in options %}" * 30 + "{% endfor %}" * 30}, "nested too deeply"),
        ({"case": "{{ p0 }}"} | {f"p{n}": f"{{{{ p{n + 1} }}}}" for n in range(40)}, "limit of 16"),
    ],
)
def test_a_mistake_is_reported_by_key_before_any_call(wording, message):
    with pytest.raises(BadInput, match=message):
        checked_arm(ALONE, wording)


@pytest.mark.parametrize(
    "source",
    [
        "{{ text.__class__ }}",
        "{{ text['format'] }}",
        "{{ text.index('a') }}",
        "{{ self }}",
        "{{ 9 ** 9 }}",
        "{{ text * 9 }}",
        "{{ text ~ text }}",
        "{{ text | center(99) }}",
        "{% set a = 1 %}",
        "{% include 'file' %}",
        "{% macro a() %}{% endmacro %}",
        "{% filter upper %}a{% endfilter %}",
        "{{ [text, text] }}",
    ],
)
def test_what_could_run_code_or_grow_unseen_is_not_in_the_language(source):
    with pytest.raises(BadInput, match=r"wording\.key"):
        Wording({"key": source})


@pytest.mark.parametrize("source", ["{{ text.index }}", "{{ text[9] }}", "{{ text | words }}"])
def test_what_only_a_case_can_reveal_is_bad_input_too(source):
    with pytest.raises(BadInput, match=r"wording\.key: cannot be filled"):
        filled(source, text="a")


def test_phrases_that_double_are_stopped_by_size():
    phrases = {f"p{n}": f"{{{{ p{n + 1} }}}}" * 10 for n in range(12)} | {"p12": "ha"}
    with pytest.raises(BadInput, match="limit of 2,000,000 characters"):
        filled("{{ p0 }}", phrases)


def test_loops_that_print_nothing_are_stopped_by_time(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_PROMPT_SECONDS", 0.01)
    loops = "{% for a in question %}" * 12 + "{% endfor %}" * 12
    with pytest.raises(BadInput, match="takes longer than the limit"):
        run_arm(ALONE, [question(1)], stubborn, {"case": loops})
