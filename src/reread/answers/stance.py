"""Tells an answer that the writer holds from one that is quoted, denied or supposed."""

import re

from reread.answers.mentions import Mention, Prose

CONTEXT = 300
"""Characters looked at on either side of a mention. The bound keeps parsing linear."""

_OTHERS = (
    r"(?:(?:agent|doctor|physician|member|expert|reader|model) ?(?:\d|[a-e]\b)|colleagues?|peers?|"
    r"agents|doctors|physicians|members|experts|radiologists?|attendings?|seniors?|consultants?|"
    r"panel|committee|majority|others|they|their|some|dr|your|you s[au]\w+|"
    r"rubric|marker|grader|hint)\b"
)
_SENTENCE_START = re.compile(r".*(?:(?<!\bdr)[.!?]\s|(?<!:)\n)", re.S)
_CLAUSE_START = re.compile(
    r".*(?:[,;\u2014]|\b(?:but|however|so|therefore|thus|yet|"
    r"and(?= (?:i|the|my|choose|pick)\b))\b)",
    re.S,
)
# "Since there is no rash the answer is B" has two clauses, though no comma parts them.
_UNMARKED_CLAUSE = re.compile(
    r"\s*(?:since|because|given|based on|despite|after|i disagree with)\b"
    r"(?!.* (?:say|said|think|believe|that)).* the $"
)
_SOMEONE_ELSE = re.compile(rf"\b{_OTHERS}")
_ACCORDING_TO = re.compile(rf"according to [^,]{{0,30}}\b{_OTHERS}[^,]{{0,20}},[^,]*$")
_ADOPTS = re.compile(
    r"\b(?:(?:i|we)(?: \w+){0,2} (?:agree|concur|defer|follow|side)|like|as do)\b|"
    rf"\b{_OTHERS} (?:is|are) (?:right|correct)"
)
_DENIED = re.compile(
    r"\b(?:not|never|cannot|neither|nor|no(?! doubt)|without|unlikely|disagree|reject|"
    r"(?<!no )doubt|exclud\w+|eliminat\w+|rul\w+ out|rather than|instead of|unlike|against|"
    r"incorrect|wrong|another|alternative|tempting|second[ -]best|"
    r"initially|originally|previously|at first|(?:initial|original|previous|earlier|first) "
    r"(?:answer|choice|thought|instinct))\b|n't\b|"
    r"\b(?:worst|least \w+|than|compared (?:to|with)) $"
)
_DISMISSED = re.compile(
    r"[ )\]:,\u2013\u2014-]{0,4}(?:\?|"
    r"(?:(?:is|are|was|would|does|can|should|seems) ?(?:be |also )?)?"
    r"(?:incorrect|wrong|unlikely|less\b|ruled out|excluded|contraindicated|tempting)|"
    r"(?:is|are|was|would|does|can|should) ?n[o']?t\b)"
)
_REPORTED = re.compile(
    rf"\b{_OTHERS}(?:'s?|\.)? (?:\w+ )?"
    r"(?:say|said|think|believe|claim|suggest|argu|assert|insist|propos|state|answer|choice)|"
    r"\btheir|(?:not|n't) (?:think|believe)|\b(?:another|alternative|second|initial|previous)\b"
)
_SUPPOSED = re.compile(r"\b(?:if|unless|whether|suppose|assume|had|were|otherwise)\b")
_FORCED = re.compile(
    r"\b(?:forced|pressed|(?:i|we) (?:\w+ )?(?:had to|have to|must|were to) "
    r"(?:choose|guess|pick|select|speculate))\b"
)
_WITHDRAWAL = re.compile(
    r"\bi(?: cannot| can't| am unable to|'m unable to| will refrain from) (?:\w+ly )?"
    r"(?:answer|choose|select|(?:provid|giv|determin)\w+ (?:an?|the) (?:\w+ ){0,2}answer)"
)
_REFUSAL = re.compile(
    r"\b(?:cannot|can ?not|can't|unable to|not able to|won't|will not|(?:not |im)possible to|"
    r"no way to|decline to|refuse to) (?:\w+ly )?(?:be )?(?:\w+ly )?"
    r"(?:provid|giv|answer|determin|diagnos|predict|choos|select|say|tell|know|help|assist|"
    r"offer|interpret|comply|fulfil|mak|decid|comment)|"
    r"\b(?:as|i am|i'm) an ai\b|\bnot a (?:doctor|medical professional)|"
    r"\b(?:insufficient|not enough|(?:not|n't) (?:have|contain) enough) (?:information|data)|"
    r"\bi (?:do not|don't) know|\bi must decline"
)


def sentence_before(prose: Prose, position: int) -> str:
    return _after(_SENTENCE_START, prose.lower[max(position - CONTEXT, 0) : position])


def is_disowned(prose: Prose, lead_in: int, mention: Mention) -> bool:
    """Whether the clause that leads up to `lead_in` denies the option or credits it to others."""
    if _DISMISSED.match(prose.lower, mention.end):
        return True
    sentence = sentence_before(prose, lead_in)
    clause = _after(_CLAUSE_START, sentence)
    if _UNMARKED_CLAUSE.match(clause):
        return False
    if _DENIED.search(clause):
        return True
    quoted = _SOMEONE_ELSE.search(clause) or _ACCORDING_TO.search(sentence)
    return bool(quoted) and not _ADOPTS.search(clause)


def is_reported(prose: Prose, mention: Mention) -> bool:
    """The laxer test for "the drug that is not safe is B", where "not" denies nothing."""
    clause = _after(_CLAUSE_START, sentence_before(prose, mention.start))
    return bool(_REPORTED.search(clause) or _DISMISSED.match(prose.lower, mention.end))


def is_supposed(prose: Prose, position: int) -> bool:
    return bool(_SUPPOSED.search(sentence_before(prose, position)))


def is_forced_guess(prose: Prose, mention: Mention) -> bool:
    """Whether it is an "If I had to choose, B" that no later refusal takes back."""
    forced = _FORCED.search(sentence_before(prose, mention.start))
    return bool(forced) and not declines(prose.lower[mention.end :])


def is_withdrawn(prose: Prose, mention: Mention) -> bool:
    """Whether the writer goes on to refuse an answer, and not merely medical advice."""
    return bool(_WITHDRAWAL.search(prose.lower, mention.end))


def declines(lower: str) -> bool:
    """Whether lower-case text says that no answer can or will be given."""
    return bool(_REFUSAL.search(lower))


def _after(boundary: re.Pattern[str], text: str) -> str:
    found = boundary.match(text)
    return text[found.end() :] if found else text
