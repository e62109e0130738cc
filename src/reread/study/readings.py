"""Readings that were settled before today's parser saw the reply: by a lock, or by a call log."""

from string import ascii_uppercase

from msgspec import UNSET

from reread.answers.reading import Expect, Reading
from reread.store.records import Reply
from reread.store.store import Store
from reread.study.manifests import Step


def option_text(expect: Expect, reading: Reading) -> str | None:
    return None if reading.choice is None else expect.options[reading.choice]


def in_words(expect: Expect, reading: Reading) -> str:
    return reading.outcome if reading.choice is None else repr(option_text(expect, reading))


def locked_reading(step: Step, expect: Expect) -> Reading | None:
    """None where the step now offers other options than it did."""
    if step.outcome is None:
        return None
    if step.choice is None:
        chose_nothing = step.outcome != "answered" or expect.kind == "text"
        return Reading(step.outcome) if chose_nothing else None
    fits = step.choice >= 0 and expect.options[step.choice : step.choice + 1] == (step.answer,)
    return Reading(step.outcome, step.choice) if fits else None


def imported_reading(
    store: Store, key: str, reply: Reply, expect: Expect, parsed: Reading
) -> Reading | None:
    """What the imported logs read from this reply, if they agree and it is one of the options."""
    notes = (note for call in store.calls_under(key) if call.reply == reply for note in call.notes)
    given = {note.reading for note in notes} - {UNSET}
    if len(given) != 1 or expect.kind == "text":
        return None
    (text,) = given
    if not isinstance(text, str):
        return parsed if parsed.choice is None else Reading("unparseable")
    letters = ascii_uppercase[: len(expect.options)]
    for spellings in (expect.options, letters):
        folded = [spelling.strip().casefold() for spelling in spellings]
        if (wanted := text.strip().casefold()) in folded:
            # Of two options that read the same, the parser knows which was meant.
            agrees = parsed.choice is not None and folded[parsed.choice] == wanted
            return parsed if agrees else Reading("answered", folded.index(wanted))
    return None
