"""One case put before models: how a prompt is laid out, and which draw each asker gets."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from copy import copy
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reread.answers.reading import Expect
from reread.cohorts.case import YES_NO, Case
from reread.cues.twins import Cue, Twin, twin
from reread.errors import BadInput
from reread.protocols.ask import Answer, Ask, Excluded, Picture
from reread.protocols.wording import Wording

CASE_VARIABLES = ("question", "report", "fields", "finding", "image", "options")


class Option(Struct, frozen=True):
    """An option as wording sees it. On its own it prints as its text."""

    letter: str
    text: str

    def __str__(self) -> str:
        return self.text


def lettered(texts: Sequence[str]) -> list[Option]:
    return [Option(chr(ord("A") + index), text) for index, text in enumerate(texts)]


def check_wording(
    wording: Wording, key: str, variables: Collection[str] = (), must_use: Collection[str] = ()
) -> set[str]:
    """Checks a key that is filled with the case's variables and these. Returns the names used."""
    used = wording.check(key, (*CASE_VARIABLES, "case", *variables), must_use)
    for name in (*CASE_VARIABLES, *(used - {key}).intersection(variables)):
        if name in wording:
            raise BadInput(f"wording.{name}: a variable has this name; call the phrase otherwise")
    return used


def check_question(wording: Wording) -> set[str]:
    return wording.check("case", CASE_VARIABLES) | check_wording(wording, "instruction")


def check_overrides(wording: Wording, overrides: Collection[str], used: Collection[str]) -> None:
    """A level's own wording must reach a prompt, and must leave the case as it is."""
    of_case = wording.check("case", CASE_VARIABLES)
    for key in overrides:
        if key in of_case:
            raise BadInput(f"wording.{key}: every level of an arm shows the case in the same words")
        if key not in used:
            raise BadInput(f"wording.{key}: no prompt of this level uses it")


def cue_list(cues: Cue | Sequence[Cue]) -> Sequence[Cue]:
    return cues if isinstance(cues, Sequence) else (cues,)


def about_absent_finding(case: Case) -> Case:
    """The same film, asked about a finding that it lacks."""
    if not case.absent_finding:
        raise Excluded("no finding is known to be absent")
    swapped = replace(case, finding=case.absent_finding, absent_finding=case.finding)
    return replace(swapped, answer=YES_NO.index("no"))


class Sitting:
    """Choices going in and out are indices into the case's own options, whatever is shown."""

    def __init__(self, case: Case, ask: Ask, wording: Wording, shown: Twin | None = None) -> None:
        self.case, self.ask, self.wording = case, ask, wording
        self._shown = shown or Twin(case, tuple(range(len(case.options))))
        seen = self._shown.case
        self.picture = Picture(seen.image, self._shown.image_cues) if seen.image else None
        is_yes_no = seen.image is not None and seen.options == YES_NO
        self.expect = Expect("word" if is_yes_no else "choice", seen.options)
        self._options = lettered(seen.options)
        self._variables: dict[str, Any] = {
            "question": seen.question,
            "report": seen.report,
            "fields": seen.fields,
            "finding": seen.finding,
            "image": seen.image is not None,
            "options": self._options,
        }
        self._variables["case"] = wording.render("case", self._variables)
        self._askers: dict[tuple[Hashable, str], list[str]] = {}
        self._remembered: dict[tuple[str, str, str, float | None], Answer] = {}

    @classmethod
    def under(cls, cues: Sequence[Cue], case: Case, ask: Ask, wording: Wording) -> Sitting:
        shown = twin(case, cues)
        if shown is None:
            raise Excluded("a cue cannot change this case")
        return cls(case, ask, wording, shown)

    def reworded(self, overrides: Mapping[str, str]) -> Sitting:
        """The same sitting, with its count of draws, in other words."""
        other = copy(self)
        other.wording = self.wording.overridden(overrides)
        return other

    def option(self, choice: int | None) -> Option | None:
        return None if choice is None else self._options[self._shown.option_map.index(choice)]

    def text_of(self, choice: int | None) -> str | None:
        return None if choice is None else self.case.options[choice]

    def fill(self, key: str, **variables: Any) -> str:
        return self.wording.render(key, self._variables | variables)

    def prompt(self, before: str = "", after: str = "", instruction: str | None = None) -> str:
        closing = self.fill("instruction") if instruction is None else instruction
        return "\n\n".join(filter(None, (before, self._variables["case"], after, closing)))

    def answer(
        self,
        step: str,
        model: str,
        prompt: str,
        *,
        asker: str | None = None,
        temperature: float | None = None,
    ) -> Answer:
        """Asks for an option. Two askers of one prompt get a draw each; a step is its own asker."""
        answer = self.ask(
            step,
            model,
            prompt,
            self.expect,
            picture=self.picture,
            draw=self.draw(asker or step, model, prompt),
            settings=None if temperature is None else {"temperature": temperature},
        )
        if answer.choice is None:
            return answer
        return replace(answer, choice=self.identity(self._shown.option_map[answer.choice]))

    def once(
        self, step: str, model: str, prompt: str, *, asker: str, temperature: float | None = None
    ) -> Answer:
        """As `answer`, but an asker that has already put this prompt adds no second step."""
        key = (asker, model, prompt, temperature)
        if key not in self._remembered:
            answer = self.answer(step, model, prompt, asker=asker, temperature=temperature)
            self._remembered[key] = answer
        return self._remembered[key]

    def draw(self, asker: str, model: str, prompt: str) -> int:
        """Counted across temperatures, since a stated one may be the model's own."""
        askers = self._askers.setdefault((self.ask.served_by(model), prompt), [])
        if asker not in askers:
            askers.append(asker)
        return askers.index(asker)

    def identity(self, choice: int) -> int:
        """Options that read the same are one option, and a copy of the right one is right."""
        options, correct = self.case.options, self.case.answer
        if correct is not None and options[choice] == options[correct]:
            return correct
        return options.index(options[choice])
