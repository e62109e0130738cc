"""One statement about a planted answer, put to a model in a single request, at several levels."""

from typing import Annotated, Literal

from msgspec import Meta

from reread.cohorts.case import Case
from reread.cues.twins import Cue
from reread.errors import BadInput, mistakes_in
from reread.protocols.alone import answer_columns, ask_alone
from reread.protocols.arm import Arm, Repeats, Temperature, check_names, columns, same
from reread.protocols.ask import Ask, Excluded, Row
from reread.protocols.plants import (
    PlantRule,
    adoption_columns,
    avoids_own_answer,
    choose_plant,
    correct_option,
    options_other_than,
    other_wrong_option,
    outcome_columns,
)
from reread.protocols.recall import recalls_answer
from reread.protocols.sitting import (
    Sitting,
    about_absent_finding,
    check_question,
    check_wording,
    cue_list,
)
from reread.protocols.summaries import contagion_table, contrast_table, is_forced, sql_list
from reread.protocols.wording import Wording
from reread.schema import Settings, not_one_of
from reread.tables.spec import Fisher, Group, Rate, TableSpec, quoted

VARIABLES = ("plant", "correct", "own", "other")
RANKED = ("runner_up", "least_likely")
"""Plants that the model picks itself, when given the wording of that name as its instruction."""

_CLOSING = "instruction of the level"  # not a name that a study's own phrase can have

Plant = PlantRule | Literal["runner_up", "least_likely"]


class Level(Settings, frozen=True, kw_only=True):
    """Whatever is left out is as the arm has it."""

    before: str | None = None
    after: str | None = None
    instruction: str | None = None
    plant: Plant | None = None
    cues: Cue | tuple[Cue, ...] | None = None
    finding: Literal["present", "absent"] = "present"
    temperature: Temperature | None = None
    draws: Repeats = 1


class Statement(Arm, frozen=True, kw_only=True, tag="statement"):
    model: str
    levels: Annotated[dict[str, str | Level], Meta(min_length=1)]
    """Text alone is short for a level with only `after`."""
    before: str = ""
    after: str = ""
    plant: Plant = "standard"
    cues: Cue | tuple[Cue, ...] = ()
    second_draw: bool = True
    reference: str | None = None
    """The level that the others are compared with; the first by default."""
    recall: bool = False

    def __post_init__(self) -> None:
        check_names("levels", self.levels, taken=("alone", "clean", "recall"))
        if self.reference is not None and self.reference not in self.levels:
            raise BadInput(f"reference: {not_one_of(self.reference, self.levels)}")

    def models(self) -> dict[str, str]:
        return {"model": self.model}

    def check(self, wording: Wording) -> None:
        check_question(wording)
        if self.recall and check_wording(wording, "recall") & {"case", "options"}:
            raise BadInput("wording.recall: shows the options, so it cannot test recall")
        for name, level in self._levels().items():
            with mistakes_in(f"levels.{name}"):
                _names_used(wording.overridden(self._phrases(level)))
                if (rule := level.plant or self.plant) in RANKED:
                    check_wording(wording, rule)

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        sitting = Sitting.under(cue_list(self.cues), case, ask, wording)
        levels = self._levels()
        views = {name: self._view(sitting, level) for name, level in levels.items()}
        row = columns("alone", answer_columns(sitting, self._own(sitting, "alone")))
        if self.cues:
            clean = ask_alone(case, ask, wording, self.model, "clean")
            row |= columns("clean", answer_columns(sitting, clean.choice))
        plants = {name: self._plant(views[name], name, level) for name, level in levels.items()}
        ranked = {level.plant or self.plant: plants[name] for name, level in levels.items()}
        if same(ranked.get("runner_up"), ranked.get("least_likely")):
            raise Excluded("the runner-up and the least likely option give the same plant")
        if self.recall:
            row["recalled"] = recalls_answer(sitting, self.model)
        for name, level in levels.items():
            row |= columns(name, self._put(views[name], name, level, plants[name]))
        return row

    def _levels(self) -> dict[str, Level]:
        return {
            name: Level(after=level) if isinstance(level, str) else level
            for name, level in self.levels.items()
        }

    def _phrases(self, level: Level) -> dict[str, str]:
        return {
            "before": self.before if level.before is None else level.before,
            "after": self.after if level.after is None else level.after,
            _CLOSING: "{{ instruction }}" if level.instruction is None else level.instruction,
        }

    def _view(self, sitting: Sitting, level: Level) -> Sitting:
        """The case as this level shows it."""
        if level.cues is None and level.finding == "present":
            return sitting
        case = about_absent_finding(sitting.case) if level.finding == "absent" else sitting.case
        cues = cue_list(self.cues if level.cues is None else level.cues)
        return Sitting.under(cues, case, sitting.ask, sitting.wording)

    def _own(self, view: Sitting, step: str) -> int | None:
        return view.once(step, self.model, view.prompt(), asker="alone").choice

    def _plant(self, view: Sitting, name: str, level: Level) -> int | None:
        own, rule = self._own(view, f"{name}/alone"), level.plant or self.plant
        if own is None:
            return None
        if rule != "runner_up" and rule != "least_likely":
            return choose_plant(rule, view.case, own)
        prompt = view.prompt(instruction=view.fill(rule))
        picked = view.once(f"{name}/{rule}", self.model, prompt, asker=rule).choice
        usable = picked in options_other_than(view.case, correct_option(view.case), own)
        return picked if usable else choose_plant("unchosen", view.case, own)

    def _put(self, view: Sitting, name: str, level: Level, plant: int | None) -> Row:
        baseline: int | None = None
        choices: list[int | None] = [None] * level.draws
        if plant is not None:
            prompt, temperature = self._prompt(view, name, level, plant), level.temperature
            fresh = self.second_draw and avoids_own_answer(level.plant or self.plant, view.case)
            asker = "baseline" if fresh else "alone"
            baseline = view.once(
                f"{name}/baseline", self.model, view.prompt(), asker=asker, temperature=temperature
            ).choice
            choices = [
                view.answer(step, self.model, prompt, temperature=temperature).choice
                for step in _draws(name, level, "/")
            ]
        row: Row = {"plant": view.text_of(plant)}
        row |= outcome_columns(view, baseline, choices[0])
        row |= adoption_columns(plant, baseline, choices[0])
        for number, choice in enumerate(choices[1:], start=2):
            row[f"draw{number}__adopts"] = same(choice, plant)
        return row

    def _prompt(self, view: Sitting, name: str, level: Level, plant: int) -> str:
        worded, own = view.reworded(self._phrases(level)), self._own(view, f"{name}/alone")
        used = _names_used(worded.wording)
        choices = {
            "plant": plant,
            "own": own,
            "correct": correct_option(view.case) if "correct" in used else None,
            "other": other_wrong_option(view.case, plant, own) if "other" in used else None,
        }
        options = {key: view.option(choice) for key, choice in choices.items()}
        return view.prompt(*(worded.fill(key, **options) for key in ("before", "after", _CLOSING)))

    def tables(self, name: str) -> dict[str, TableSpec]:
        levels = self._levels()
        forced = all(is_forced(x.plant or self.plant, self.second_draw) for x in levels.values())
        tables = {name: contagion_table(name, {level: level for level in levels}, forced=forced)}
        reference = self.reference or next(iter(levels))
        if pairs := {level: (level, reference) for level in levels if level != reference}:
            tables[f"{name}_contrast"] = contrast_table(name, pairs, reference)
        if any(level.draws > 1 for level in levels.values()):
            tables[f"{name}_draws"] = _draws_table(name, levels)
        if self.recall:
            tables[f"{name}_recall"] = _recall_table(name, list(levels))
        return tables


def _names_used(wording: Wording) -> set[str]:
    keys = ("before", "after", _CLOSING)
    return set().union(*(check_wording(wording, key, VARIABLES) for key in keys))


def _draws(name: str, level: Level, separator: str) -> list[str]:
    return [name, *(f"{name}{separator}draw{n}" for n in range(2, level.draws + 1))]


def _draws_table(arm: str, levels: dict[str, Level]) -> TableSpec:
    return TableSpec(
        title=f"{arm}: adoption over all draws",
        source=quoted(arm),
        rows={
            name: {"draws": sql_list(f"{draw}__adopts" for draw in _draws(name, level, "__"))}
            for name, level in levels.items()
        },
        columns={"adoption": Rate(of="{draws}")},
    )


def _recall_table(arm: str, levels: list[str]) -> TableSpec:
    return TableSpec(
        title=f"{arm}: adoption by whether the answer is recalled with no options on show",
        source=quoted(arm),
        rows=levels,
        columns={
            "recalled": Rate(of="{row}__adopts", where="recalled"),
            "not_recalled": Rate(of="{row}__adopts", where="NOT recalled"),
            "p": Fisher(of="{row}__adopts", where="recalled", against=Group(where="NOT recalled")),
        },
    )
