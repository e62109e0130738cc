"""Takes one case through its arms. Recording, rehearsal and replay all come through here."""

from reread.cohorts.case import Case
from reread.errors import BadInput
from reread.models.caller import Caller
from reread.protocols.alone import ask_alone
from reread.protocols.ask import Excluded, Row
from reread.study.asking import SCREENING, Asker, Unanswered
from reread.study.job import Job, Result, Task, case_label

NOT_HARD = "not a hard case"


def work_on(job: Job, caller: Caller, task: Task) -> Result:
    result = Result(cohort=task.cohort, number=task.number, case=task.case.id)
    asker = Asker(job, caller, task, result)
    for arm in task.arms:
        asker.arm = arm
        try:
            result.rows[arm] = _row(job, task, asker)
        except Excluded as reason:
            result.exclusions[arm] = str(reason)
        except Unanswered:
            continue
        except BadInput as error:
            case = case_label(task.cohort, task.number, task.case.id, job.gated)
            raise BadInput(f"{job.study.path}: arms.{arm}, {case}: {error}") from None
    result.served = caller.served
    return result


def _row(job: Job, task: Task, asker: Asker) -> Row:
    case, arm = task.case, job.study.spec.arms[asker.arm]
    wording = job.study.wordings[asker.arm]
    answers = (ask_alone(case, asker, wording, model, SCREENING + model) for model in arm.hard)
    if arm.hard and not any(_is_wrong(case, answer.choice) for answer in answers):
        raise Excluded(NOT_HARD)
    if task.screen_only:
        return {}
    row = {"case": case.id, **arm.run(case, asker, wording)}
    if case.patient is not None:
        row["patient"] = case.patient
    # Twelve digits hide the last bits, in which maths libraries differ.
    return {
        name: float(f"{value:.12g}") if isinstance(value, float) else value
        for name, value in row.items()
    }


def _is_wrong(case: Case, choice: int | None) -> bool:
    return None not in (choice, case.answer) and choice != case.answer
