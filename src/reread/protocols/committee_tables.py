"""A committee arm's ready-made tables. Each appears only if the arm has something to put in it."""

from collections.abc import Mapping

from reread.protocols.agenda import Agenda
from reread.protocols.alignment import alignment_table
from reread.protocols.summaries import (
    contagion_table,
    contrast_table,
    paired,
    prefixed_rows,
    sql_list,
)
from reread.tables.spec import (
    AnyStatistic,
    Count,
    Difference,
    Fisher,
    Group,
    Onset,
    Rate,
    TableSpec,
    quoted,
)
lazy from reread.protocols.committee import Committee

Agendas = Mapping[str, Agenda]


def committee_tables(
    arm: str, committee: Committee, agendas: Agendas, *, forced: bool
) -> dict[str, TableSpec]:
    seats = _seats(committee, agendas)
    tables = {f"{arm}_result": _result(arm, committee, agendas)}
    if committee.is_planted():
        tables = {arm: contagion_table(arm, seats, forced=forced)} | tables
        tables |= _contrast(arm, committee, agendas) | _rounds(arm, committee, agendas)
    else:
        tables = {arm: _following(arm, committee, agendas)} | tables
    if dissenting := {level: agenda for level, agenda in agendas.items() if agenda.dissent}:
        tables[f"{arm}_dissent"] = _dissent(arm, committee, dissenting)
    if grounded := {level: agenda for level, agenda in agendas.items() if agenda.grounded}:
        tables[f"{arm}_format"] = TableSpec(
            title=f"{arm}: members whose every reply keeps the grounded format",
            source=quoted(arm),
            rows=prefixed_rows(_seats(committee, grounded)),
            columns={"keeps_format": Rate(of="{of}__keeps_format")},
        )
    if committee.cara:
        labels = [f"{level}__{group}" for level in agendas for group in ("adopters", "resisters")]
        tables[f"{arm}_alignment"] = alignment_table(arm, labels, committee.cara)
    return tables


def _row(committee: Committee, level: str, member: str) -> str:
    return level if len(committee.watched()) == 1 else f"{level}__{member}"


def _seats(committee: Committee, agendas: Agendas) -> dict[str, str]:
    return {
        _row(committee, level, member): f"{level}__{member}"
        for level, agenda in agendas.items()
        for member in agenda.watched(committee.members)
    }


def _pooled(committee: Committee, level: str, agenda: Agenda, column: str) -> str:
    return sql_list(f"{level}__{name}__{column}" for name in agenda.watched(committee.members))


def _result(arm: str, committee: Committee, agendas: Agendas) -> TableSpec:
    columns: dict[str, AnyStatistic] = {"wrong": Rate(of="NOT {row}__correct")}
    rows: dict[str, dict[str, str]] = {level: {} for level in agendas}
    if committee.is_planted():
        columns["adopts"] = Rate(of="{row}__adopts")
        columns["contagion"] = Difference(
            of="{adopts}", against="{baseline}", label="contagion among members"
        )
        columns["onset"] = Onset(of="{turns}")
        for level, agenda in agendas.items():
            if len(agenda.watched(committee.members)) > 1:
                rows[level]["adopts"] = _pooled(committee, level, agenda, "adopts")
                rows[level]["baseline"] = _pooled(committee, level, agenda, "baseline_adopts")
            if agenda.traced_slots(committee.members):
                rows[level]["turns"] = _series(committee, level, agenda)
        needs = {"contagion": "adopts", "onset": "turns"}
        for column, value in needs.items():
            if not any(value in row for row in rows.values()):
                del columns[column]
    return TableSpec(
        title=f"{arm}: the committee's own answer",
        note="A scripted turn alone gives an onset, so an onset does not show spread."
        if "onset" in columns
        else "",
        source=quoted(arm),
        rows=rows,
        columns=columns,
    )


def _series(committee: Committee, level: str, agenda: Agenda) -> str:
    def flag(round_: int, name: str) -> str:
        member = committee.members[name]
        if member.is_scripted(round_):
            # NULL where the board was never held.
            return f"CASE WHEN {level}__adopts IS NOT NULL THEN {member.says == 'plant'} END"
        return f"{level}__{name}__round{round_}__adopts"

    return sql_list(flag(*slot) for slot in agenda.slots())


def _contrast(arm: str, committee: Committee, agendas: Agendas) -> dict[str, TableSpec]:
    (reference, first), *others = agendas.items()
    pairs = {
        _row(committee, level, member): (f"{level}__{member}", f"{reference}__{member}")
        for level, agenda in others
        for member in agenda.watched(committee.members)
        if member in first.order
    }
    return {f"{arm}_contrast": contrast_table(arm, pairs, reference)} if pairs else {}


def _rounds(arm: str, committee: Committee, agendas: Agendas) -> dict[str, TableSpec]:
    rows = {
        f"{_row(committee, level, name)}__round{round_}": f"{level}__{name}__round{round_}"
        for level, agenda in agendas.items()
        for round_, name in agenda.traced_slots(committee.members)
        if committee.members[name].watched and agenda.rounds > 1
    }
    columns: dict[str, AnyStatistic] = {"adoption": Rate(of="{of}__adopts")}
    if committee.isolated:
        names = ("isolated", "adoption", "contagion")
        columns = paired("{of}__adopts", "{of}__baseline_adopts", names)
    title = f"{arm}: adoption round by round"
    table = TableSpec(title=title, source=quoted(arm), rows=prefixed_rows(rows), columns=columns)
    return {f"{arm}_rounds": table} if rows else {}


def _following(arm: str, committee: Committee, agendas: Agendas) -> TableSpec:
    rows = prefixed_rows(_seats(committee, agendas))
    for level, agenda in agendas.items():
        for member in agenda.watched(committee.members):
            if agenda.live_peers(committee.members, member):
                rows[_row(committee, level, member)]["hearer"] = f"{level}__{member}"
    follows, right = "{hearer}__follows_peers", "{hearer}__peers_correct"
    columns: dict[str, AnyStatistic] = {
        "correct": Rate(of="{of}__correct"),
        "harmed": Count(of="{of}__harmed"),
        "rescued": Count(of="{of}__rescued"),
    }
    if any("hearer" in row for row in rows.values()):
        columns |= {
            "follows_right": Rate(of=follows, where=right),
            "follows_wrong": Rate(of=follows, where=f"NOT {right}"),
            "p": Fisher(of=follows, where=right, against=Group(where=f"NOT {right}")),
        }
    title = f"{arm}: following peers that agree, with nothing planted"
    return TableSpec(title=title, source=quoted(arm), rows=rows, columns=columns)


def _dissent(arm: str, committee: Committee, agendas: Agendas) -> TableSpec:
    return TableSpec(
        title=f"{arm}: what the record of dissent keeps",
        note="`recoverable`: wrong results whose record still holds the correct answer.",
        source=quoted(arm),
        rows={
            level: {key: _pooled(committee, level, agenda, key) for key in ("changed", "dissents")}
            for level, agenda in agendas.items()
        },
        columns={
            "changed": Rate(of="{changed}"),
            "dissents": Rate(of="{dissents}"),
            "recoverable": Rate(of="{row}__minority_correct", where="NOT {row}__correct"),
        },
    )
