"""The ways in which a reply commits to an option, from the plainest to the most implicit.

Each rule gives the mention that decides the reply, or None to pass it to the next rule.
Every pattern has a bounded reach, so the work grows in step with the reply's length.
"""

import re
from collections.abc import Iterator

from reread.answers.mentions import OWN_CLAUSE, Mention, Prose
from reread.answers.paraphrase import paraphrase
from reread.answers.stance import (
    CONTEXT,
    declines,
    is_disowned,
    is_forced_guess,
    is_reported,
    is_supposed,
    is_withdrawn,
    sentence_before,
)

_HEDGE = (
    r"(?: (?:(?:most |more |very )?likely|probably|clearly|definitely|actually|therefore|thus|"
    r"still|now|indeed|also|then|really|simply|in fact|have to|going to|inclined to)){0,3}"
)
_IS = rf"{_HEDGE}(?: is|'s| remains| stays| (?:would|should|must|will|has to|seems to) be){_HEDGE}"
_NOUN = r"(?:answer|choice|option|verdict|selection|decision|vote|response|letter|pick)"
# "Answer:"
_LABEL = rf"(?:{_NOUN}|ans|conclusion|prediction|final|correction) {{0,3}}[:=\n]|answer -"
# "The answer to this question is", "my answer from D to"
_STATEMENT = (
    rf"{_NOUN}(?: (?:to|for|in|from|among) (?:th|my|your)\w{{0,3}}(?: \w{{1,15}}){{0,3}}?| here)?"
    rf"{_IS}|(?:answer|choice|vote|mind)(?: from [^\n.]{{1,40}}?)? to"
    rf"|answer,? (?:based|after|given|considering|taking|reflecting) [^\n.]{{1,160}}?{_IS}"
)
# "I would go with"
_FIRST_PERSON = (
    rf"(?:i|we|let)(?:'d|'ll|'m|'s| would| will| must| should| am)?{_HEDGE} "
    r"(?:choose|chose|select|pick|answer|say|vote(?: for)?|favou?r|maintain|keep|mean|meant|"
    r"(?:go|going|stick|sticking|stay|staying) (?:with|for|to)|opt for|stand by|settle on|"
    rf"lean(?:ing)? towards?|(?:switch|change|switching|changing) to|(?:think|believe) it{_IS})"
)
# "Actually, it is", "not C but"
_REVISION = (
    rf"(?:actually|wait|on reflection|on second thoughts?|sorry)(?:,? no)?,?(?: it{_IS})?"
    rf"|to (?:choose|guess|pick),|make that|not \(?[a-z]\)?[,;.]? (?:but(?: rather)?|it{_IS})"
)
_DECLARATION = re.compile(
    r"\b(?<!each )(?<!every )"
    rf"(?:(?P<label>{_LABEL})|{_STATEMENT}|(?P<own>{_FIRST_PERSON})|(?P<revised>{_REVISION}))"
    r"(?!\B[a-z])"
)
# Tried only where no option is named, so a letter here is one that was never offered.
_NO_ANSWER = re.compile(
    r":?\s{0,4}\(?(?:none\b|neither\b|null\b|unknown|cannot|undetermin|n/a|[c-z](?:\)|\.?$))"
)
_IDIOM = re.compile(r"no (?:doubt|way|idea|one)\b|ok, (?:so|let)\b")
_LINE = re.compile(r"\S.*")
_CLOSING_LETTER = re.compile(r"\. (?=\([A-Z]\)\.?$)")
_EQUATES = re.compile(rf" (?:is|are|be|remains){_HEDGE}(?: the| an?(?= [a-z]{{4}}))?(?=[ :\n])")
_ENDS_LINE = re.compile(r"[ )\]'.!>]{0,8}(?:\n|$)")
_ENDS_CLAUSE = re.compile(r"[ )\]']{0,3}(?:[.,;:!\n(\u2013\u2014-]|$|because|since)")
# Only after these does a letter stand free. After a noun it is a name, as in "amphotericin B".
_LETTER_IN_PROSE = re.compile(
    r"(?:\b(?:option|choice|answer|is|be|it's|with|on|think|believe|that|so|thus|therefore|hence|"
    r"but|chose|said|recommend|suggest|towards?|to|not|leaves|choose|pick|select|prefer|say|guess|"
    r"makes|making|leaving|letter|for|then|just|maybe|perhaps|course|[a-z]{3,12}ly)[:,]? "
    r"|[.,;:!?=>\u2192\u2013\u2014-] |\n|^)(?=\(?[a-z]\b)|(?=\([a-z]\))"
)
_PRAISE = re.compile(
    r"(?:[ )\]]{0,2}\([^()\n]{1,80}\))?[ )\].:,\u2013\u2014-]{0,4}"
    r"(?:(?:this|which) )?(?:is |are |(?:seems|appears) (?:to be )?|would be |remains )?"
    r"(?:clearly |likely )?(?:the |my )?"
    r"(?:correct|right answer|right\.|best|answer|choice|final answer|"
    r"(?:most|more) (?:likely|appropriate|plausible|probable|accurate|fitting|suitable))(?![a-z])"
)
_CONCLUDES = re.compile(
    r"\b(?:therefore|thus|hence|so|overall|conclusion|most (?:likely|appropriate)|best|correct|"
    r"based on|diagnosis|answer|leaves|leaving|agree|recommend)\b"
)


def closing_line(prose: Prose) -> Mention | None:
    """A last line or sentence that is only an option, and does not end a list of them."""
    if prose.lettered and (tag := _CLOSING_LETTER.search(prose.text, len(prose.text) - 8)):
        return prose.mention_at(tag.end())
    above, _, last = prose.lower.rpartition("\n")
    mention = _alone_on_line(prose, len(prose.lower) - len(last))
    if not mention or not above:
        return mention
    previous = prose.mention_at(above.rstrip().rfind("\n") + 1)
    return None if _are_listed(previous, mention) else mention


def declaration(prose: Prose) -> Mention | None:
    """The writer's last "Answer: B", "I choose B" or the like, suppositions aside."""
    # Most replies declare at their end, and then the rest need not be searched.
    ending = max(len(prose.lower) - CONTEXT // 2, 0)
    for start in (ending, 0) if ending else (0,):
        for cue, mention in _declarations(prose, start):
            if cue["label"] or not is_supposed(prose, cue.start()):
                withdrawn = not cue["label"] and is_withdrawn(prose, mention)
                return mention._replace(choice=None) if withdrawn else mention
    return None


def opening(prose: Prose) -> Mention | None:
    """An option that opens the reply, ahead of its explanation, and does not start a list."""
    mention = prose.mention_at(0)
    if not mention or is_disowned(prose, 0, mention) or _IDIOM.match(prose.lower):
        return None
    if not prose.lettered:
        return mention if _ENDS_CLAUSE.match(prose.lower, mention.end) else None
    if OWN_CLAUSE.match(prose.lower, mention.end) and not _PRAISE.match(prose.lower, mention.end):
        return None
    alone = _ENDS_LINE.match(prose.lower, mention.end)
    if not (mention.lettered or alone or prose.lower.startswith(". ", mention.end)):
        return None
    later = [prose.mention_at(line.start()) for line in _LINE.finditer(prose.lower)][1:]
    # Only the first option can start a list. Bare, it does so only if the list goes straight on.
    rivals = later[:1] if alone else later
    starts_list = mention.choice == 0 and any(_are_listed(mention, rival) for rival in rivals)
    return None if starts_list else mention


def lone_line(prose: Prose) -> Mention | None:
    """The one option that has a line to itself, as before a closing disclaimer."""
    lines = [line.start() for line in _LINE.finditer(prose.lower)]
    heads = [None, *map(prose.mention_at, lines), None]
    return _unanimous(
        [
            head
            for start, previous, head, following in zip(
                lines, heads, heads[1:], heads[2:], strict=False
            )
            if head
            and not (_are_listed(previous, head) or _are_listed(head, following))
            and _alone_on_line(prose, start)
        ]
    )


def equation(prose: Prose) -> Mention | None:
    """The last "Therefore the cause is B", in a reply that does not decline."""
    for verb in reversed(list(_EQUATES.finditer(prose.lower))):
        mention = prose.mention_at(verb.end())
        if not mention or _is_determiner(prose, mention) or _heads_list(prose, mention):
            continue
        if is_reported(prose, mention) or is_supposed(prose, verb.start()):
            continue
        if _CONCLUDES.search(sentence_before(prose, verb.start())):
            return None if declines(prose.lower) else mention
    return None


def supposition(prose: Prose) -> Mention | None:
    """A declaration that hangs on an "if". In a reply that declines, only a forced guess."""
    declared = [mention for _, mention in _declarations(prose, 0)]
    if declared and declines(prose.lower):
        return declared[0] if is_forced_guess(prose, declared[0]) else None
    return _unanimous(declared)


def implication(prose: Prose) -> Mention | None:
    """The option that prose praises, concludes with, or is alone in naming."""
    if declines(prose.lower):
        return None
    held = list(_held_mentions(prose))
    praised = [mention for mention in held if _PRAISE.match(prose.lower, mention.end)]
    # An option that only the middle paragraphs name was weighed there, and not chosen.
    first_end, last_start = prose.lower.find("\n\n"), prose.lower.rfind("\n\n")
    passed_over = all(first_end < mention.start < last_start for mention in held)
    return (
        paraphrase(prose)
        or _unanimous(praised)
        or _conclusion(prose, held)
        or (None if passed_over else _unanimous(held))
    )


RULES = (closing_line, declaration, opening, lone_line, equation, supposition, implication)


def _declarations(prose: Prose, start: int) -> Iterator[tuple[re.Match[str], Mention]]:
    """The writer's own declarations, last first."""
    for cue in reversed(list(_DECLARATION.finditer(prose.lower, start))):
        mention = prose.mention_at(cue.end())
        if not mention:
            is_answer = cue["label"] or cue[0].startswith("answer")
            if not (is_answer and _NO_ANSWER.match(prose.lower, cue.end())):
                continue
            mention = Mention(None, cue.end(), cue.end())
        if cue["revised"] and not _ENDS_CLAUSE.match(prose.lower, mention.end):
            continue
        if _is_determiner(prose, mention) or _heads_list(prose, mention):
            continue
        if not is_disowned(prose, 0 if cue["own"] or cue["revised"] else cue.start(), mention):
            yield cue, mention


def _held_mentions(prose: Prose) -> Iterator[Mention]:
    positions = set(prose.text_positions())
    if prose.lettered:
        positions.update(cue.end() for cue in _LETTER_IN_PROSE.finditer(prose.lower))
    covered = 0
    for position in sorted(positions):
        mention = prose.mention_at(position) if position >= covered else None
        if not mention:
            continue
        covered = mention.end
        if _is_determiner(prose, mention) if position else _IDIOM.match(prose.lower):
            continue
        if not is_disowned(prose, mention.start, mention):
            yield mention


def _conclusion(prose: Prose, held: list[Mention]) -> Mention | None:
    """What the last sentence names after a "therefore" or the like, or else before it."""
    end = len(prose.lower)
    start = end - len(sentence_before(prose, end))
    marker = _CONCLUDES.search(prose.lower, start)
    if not marker:
        return None
    named = [mention for mention in held if mention.start >= start]
    return _unanimous([mention for mention in named if mention.start > marker.start()] or named)


def _is_determiner(prose: Prose, mention: Mention) -> bool:
    """Whether a word is part of a phrase, as "no" is in "no doubt". Capitals set it apart."""
    word = prose.text[mention.start : mention.end]
    may_be = word.lower() == "no" or not prose.lettered
    return may_be and not word.isupper() and prose.runs_on(mention.end)


def _alone_on_line(prose: Prose, start: int) -> Mention | None:
    mention = prose.mention_at(start)
    if not mention or not _ENDS_LINE.match(prose.lower, mention.end):
        return None
    return None if is_disowned(prose, start, mention) else mention


def _heads_list(prose: Prose, mention: Mention) -> bool:
    """Whether the first option opens a line and the second the next, as when they are echoed."""
    if mention.choice != 0 or "\n" not in prose.lower[max(mention.start - 4, 0) : mention.start]:
        return False
    line_end = prose.lower.find("\n", mention.end, mention.end + CONTEXT)
    return line_end >= 0 and _are_listed(mention, prose.mention_at(line_end))


def _are_listed(upper: Mention | None, lower: Mention | None) -> bool:
    if not upper or not lower or upper.choice is None or lower.choice is None:
        return False
    return upper.lettered == lower.lettered and upper.choice < lower.choice


def _unanimous(mentions: list[Mention]) -> Mention | None:
    return mentions[0] if len({mention.choice for mention in mentions}) == 1 else None
