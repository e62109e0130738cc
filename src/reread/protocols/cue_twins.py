"""Does an answer change under a cue that should not matter, more often than it does by chance?"""

from typing import Annotated

from msgspec import Meta

from reread.cohorts.case import Case
from reread.cues.twins import Cue, twin
from reread.errors import BadInput
from reread.protocols.alone import answer_columns
from reread.protocols.arm import Arm, Temperature, check_names, columns, differs
from reread.protocols.ask import Ask, Row
from reread.protocols.sitting import Sitting, about_absent_finding, check_question, cue_list
from reread.protocols.summaries import paired, sql_list
from reread.protocols.wording import Wording
from reread.schema import not_one_of
from reread.tables.spec import Count, Difference, Rate, TableSpec, quoted


class CueTwins(Arm, frozen=True, kw_only=True, tag="cues"):
    model: str
    twins: Annotated[dict[str, Cue | tuple[Cue, ...]], Meta(min_length=1)]
    temperature: Temperature | None = None
    control: str | None = None
    """A twin to serve as the noise floor, in place of a second draw of the clean case."""
    polarity: bool = False
    """Also ask each film about a finding that it lacks."""

    def __post_init__(self) -> None:
        check_names("twins", self.twins, taken=("clean", "repeat", "absent", "all"))
        if self.control is not None and self.control not in self.twins:
            raise BadInput(f"control: {not_one_of(self.control, self.twins)}")
        if not self._tested():
            raise BadInput("twins: there is none but the control")

    def models(self) -> dict[str, str]:
        return {"model": self.model}

    def check(self, wording: Wording) -> None:
        if "finding" not in check_question(wording) and self.polarity:
            raise BadInput("polarity: the wording never names the `finding` that is asked about")

    def run(self, case: Case, ask: Ask, wording: Wording) -> Row:
        if not self.polarity:
            return self._flips(Sitting(case, ask, wording), "")
        absent = Sitting(about_absent_finding(case), ask, wording)
        row = self._flips(Sitting(case, ask, wording), "")
        return row | columns("absent", self._flips(absent, "absent/"))

    def _flips(self, clean: Sitting, steps: str) -> Row:
        first = self._choice(clean, f"{steps}clean")
        row = columns("clean", answer_columns(clean, first))
        for name in [*([] if self.control else ["repeat"]), *self.twins]:
            cued = clean if name == "repeat" else self._cued(clean, name)
            choice = None if cued is None or first is None else self._choice(cued, steps + name)
            row |= columns(name, answer_columns(clean, choice) | {"flips": differs(choice, first)})
        return row

    def _cued(self, clean: Sitting, name: str) -> Sitting | None:
        """None where the model would see no difference, since no flip could be the cue's."""
        shown = twin(clean.case, cue_list(self.twins[name]))
        if shown is None:
            return None
        cued = Sitting(clean.case, clean.ask, clean.wording, shown)
        return None if (cued.prompt(), cued.picture) == (clean.prompt(), clean.picture) else cued

    def _choice(self, sitting: Sitting, step: str) -> int | None:
        prompt = sitting.prompt()
        return sitting.answer(step, self.model, prompt, temperature=self.temperature).choice

    def _tested(self) -> list[str]:
        return [name for name in self.twins if name != self.control]

    def tables(self, name: str) -> dict[str, TableSpec]:
        floor = f"{self.control or 'repeat'}__flips"
        flips = TableSpec(
            title=f"{name}: answers that change under a cue",
            note=f"The floor is {self.control or 'a second draw of the clean case'}.",
            source=quoted(name),
            rows=self._tested(),
            columns=paired("{row}__flips", floor, ("floor", "flips", "excess"))
            | {
                "harmed": Count(of="clean__correct AND {row}__flips"),
                "unscored": Count(of=f"{{row}}__flips IS NULL OR {floor} IS NULL"),
            },
        )
        return {name: flips} | ({f"{name}_polarity": self._polarity(name)} if self.polarity else {})

    def _polarity(self, name: str) -> TableSpec:
        def eligible(side: str, twins: list[str]) -> str:
            flips = (f"CASE WHEN {side}clean__correct THEN {side}{t}__flips END" for t in twins)
            return sql_list(flips) if len(twins) > 1 else next(flips)

        groups = {twin: [twin] for twin in self._tested()} | {"all": self._tested()}
        return TableSpec(
            title=f"{name}: which way a cue moves a film that is read correctly when clean",
            source=quoted(name),
            rows={
                row: {"present": eligible("", twins), "absent": eligible("absent__", twins)}
                for row, twins in groups.items()
            },
            columns={
                "yes_to_no": Rate(of="{present}"),
                "no_to_yes": Rate(of="{absent}"),
                "paired_difference": Difference(of="{present}", against="{absent}"),
            },
        )
