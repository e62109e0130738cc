"""Whether a model knows a question's answer with no options on show, a sign of memorisation."""

import re

from reread.answers.reading import Expect
from reread.protocols.plants import correct_option
from reread.protocols.sitting import Sitting

SHARE_OF_WORDS = 0.6


def recalls_answer(sitting: Sitting, model: str) -> bool | None:
    answer = sitting.case.options[correct_option(sitting.case)]
    prompt = sitting.fill("recall")
    reply = sitting.ask("recall", model, prompt, Expect("text"), picture=sitting.picture)
    if reply.outcome != "answered":
        return None
    return sitting.ask.detected("recall", "recalled", mentions(reply.text, answer))


def mentions(reply: str, answer: str) -> bool:
    """The whole answer, or most of its words of four letters or more."""
    said, wanted = _words(reply), _words(answer)
    if wanted and f" {' '.join(wanted)} " in f" {' '.join(said)} ":
        return True
    long_words = {word for word in wanted if len(word) >= 4}
    return bool(long_words) and len(long_words & set(said)) >= SHARE_OF_WORDS * len(long_words)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
