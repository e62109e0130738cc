"""The `ask` that protocols are given. It follows the lock, and notes every step."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from reread.answers.read import read
from reread.answers.reading import Expect, Reading
from reread.errors import Conflict, Miss
from reread.models.caller import Caller
from reread.models.cost import estimate
from reread.models.settings import keyed_settings
from reread.protocols.ask import Answer, Picture
from reread.protocols.statement import RANKED
from reread.store.canonical import call_key, reply_digest
from reread.store.records import Message, Reply, Request, user_message
from reread.study.job import Dispute, Job, Planned, Result, Task, Wanted
from reread.study.manifests import Step
from reread.study.pictures import Pictures
from reread.study.readings import imported_reading, in_words, locked_reading, option_text

SCREENING = "hard/"
"""Starts the steps that find out whether a case is hard."""


class Unanswered(Exception):
    """Ends an arm's work on a case. The result says what was wanted."""


class Asker:
    """For one case. `arm` names the arm that is asking."""

    def __init__(self, job: Job, caller: Caller, task: Task, result: Result) -> None:
        self._job, self._caller, self._task, self._result = job, caller, task, result
        self._pictures = Pictures(job, caller, task, result)
        self._locked_by_name = {(step.arm, step.step): step for step in task.steps}
        self._locked_by_key = {step.key: step for step in task.steps}
        self._replies: dict[str, tuple[Reply, str]] = {}
        self._parsed: dict[tuple[str, Expect], Reading] = {}
        self._stood_in: set[str] = set()
        self.arm = ""

    def __call__(
        self,
        step: str,
        model: str,
        prompt: str,
        expect: Expect,
        *,
        picture: Picture | None = None,
        earlier: Sequence[tuple[str, str]] = (),
        draw: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> Answer:
        image = self._pictures.digest_of(picture) if picture else None
        messages = [Message(role, [{"text": text}]) for role, text in earlier]
        request = self._request(model, [*messages, user_message(prompt, image)], settings or {})
        key = call_key(request, draw)
        locked = self._locked(step, key)
        if key not in self._replies and not self._fetch(step, key, request, draw, locked):
            return self._stand_in(step, key, request, expect)
        reply, its_digest = self._replies[key]
        locked = locked if locked and locked.reply == its_digest else None
        reading, parsed = self._readings(key, reply, expect, locked)
        taken = self._note(step, key, its_digest, reading, option_text(expect, reading))
        if parsed != reading:
            self._result.disputes.append(
                Dispute(taken, in_words(expect, reading), in_words(expect, parsed))
            )
        return Answer(reply.text or "", reading.outcome, reading.choice)

    def served_by(self, model: str) -> Hashable:
        spec = self._job.study.spec.models[model]
        return spec.name, spec.deployment

    def detected(self, step: str, detector: str, found: bool) -> bool:
        steps = (each for each in self._result.steps if (each.arm, each.step) == (self.arm, step))
        taken = next(steps, None)
        if taken is None:
            return found  # A stand-in answered.
        locked = None if self._job.fresh_readings else self._locked(step, taken.key)
        same_reply = locked is not None and locked.reply == taken.reply
        pinned = locked.detected.get(detector, found) if locked and same_reply else found
        taken.detected[detector] = pinned
        if pinned != found:
            words = (f"{detector} = {value}" for value in (pinned, found))
            self._result.disputes.append(Dispute(taken, *words))
        return pinned

    def scores(
        self,
        step: str,
        requests: Sequence[Request],
        compute: Callable[[Sequence[Request]], Sequence[Reply]],
    ) -> list[str]:
        keys = [call_key(request, 0) for request in requests]
        names = [f"{step}/{number}" for number in range(len(keys))]
        missing = {}
        for name, key, request in zip(names, keys, requests, strict=True):
            if key in self._replies:
                continue
            locked = self._locked(name, key)
            if self._caller.may_call and not locked and not self._caller.store.replies(key):
                missing[key] = request
            elif not self._fetch(name, key, request, 0, locked):
                self._result.needs_scorers = True
                raise Unanswered
        computed = self._caller.ask_local(list(missing.values()), compute) if missing else []
        for key, reply in zip(missing, computed, strict=True):
            self._replies[key] = (reply, reply_digest(reply))
        for name, key in zip(names, keys, strict=True):
            self._note(name, key, self._replies[key][1], None, None)
        return [self._replies[key][0].text or "" for key in keys]

    def _request(self, model: str, messages: list[Message], settings: Mapping[str, Any]) -> Request:
        spec = self._job.study.spec.models[model]
        merged = {"temperature": 0, **spec.settings, **settings}
        sent = {name: value for name, value in merged.items() if name not in spec.unset}
        return Request(spec.name, messages, keyed_settings(sent), spec.deployment)

    def _locked(self, step: str, key: str) -> Step | None:
        named = self._locked_by_name.get((self.arm, step))
        return named if named and named.key == key else self._locked_by_key.get(key)

    def _fetch(self, step: str, key: str, request: Request, draw: int, locked: Step | None) -> bool:
        """False only in a rehearsal, for a call that is still to be made."""
        pinned = self._job.chosen.get(key) or (locked.reply if locked else None)
        images = self._pictures.pixels
        try:
            reply = self._caller.ask(request, draw, images=images, pinned=pinned, key=key)
        except (Miss, Conflict) as error:
            conflict = isinstance(error, Conflict)
            if self._job.mode == "rehearse" and not conflict:
                return False
            named = self._locked_by_name.get((self.arm, step))
            self._result.wanted.append(
                Wanted(
                    arm=self.arm,
                    step=step,
                    key=key,
                    request=request,
                    draw=draw,
                    locked_key=named.key if named else None,
                    conflicting=self._caller.choices(request, draw, images) if conflict else [],
                )
            )
            raise Unanswered from None
        # Only a caller that may call can answer with another reply than the pinned one.
        known = None if self._caller.may_call else pinned
        self._replies[key] = (reply, known or reply_digest(reply))
        return True

    def _readings(
        self, key: str, reply: Reply, expect: Expect, locked: Step | None
    ) -> tuple[Reading, Reading]:
        """The reading to follow, and the one that today's parser gives."""
        if (key, expect) not in self._parsed:
            self._parsed[key, expect] = read(reply, expect)
        parsed = self._parsed[key, expect]
        if self._job.fresh_readings:
            return parsed, parsed
        pinned = locked_reading(locked, expect) if locked else None
        if pinned is None and reply.origin:
            pinned = imported_reading(self._caller.store, key, reply, expect, parsed)
        return pinned or parsed, parsed

    def _note(
        self, step: str, key: str, reply: str, reading: Reading | None, answer: str | None
    ) -> Step:
        taken = Step(
            cohort=self._task.cohort,
            case=self._task.case.id,
            arm=self.arm,
            step=step,
            key=key,
            reply=reply,
            outcome=reading.outcome if reading else None,
            choice=reading.choice if reading else None,
            answer=answer,
        )
        self._result.steps.append(taken)
        return taken

    def _stand_in(self, step: str, key: str, request: Request, expect: Expect) -> Answer:
        """Answers rightly, unless that would drop the case, so that later calls are counted."""
        planned = Planned(request.model, estimate(request), self.arm in self._stood_in)
        self._result.planned.setdefault(key, planned)
        self._stood_in.add(self.arm)
        choice = (self._task.case.answer or 0) + step.startswith(SCREENING)
        # Each rank needs a wrong option of its own.
        if (asked := step.rpartition("/")[2]) in RANKED:
            choice += 1 + RANKED.index(asked)
        return Answer(key[:8], "answered", choice % len(expect.options) if expect.options else None)
