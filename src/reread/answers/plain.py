"""Reduces a reply to plain prose, so that the rules need not know about markup."""

import re

_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning|scratchpad)>", re.I)
_ANSWER_MARK = re.compile(r"\\(?:boxed|fbox)|<(?:final_)?(?:answer|verdict|choice)>", re.I)
_BOLD_LETTER = re.compile(r"\*\*([A-Z])\*\*")
_LATEX = re.compile(r"\\(?:text[a-z]{0,2}|math[a-z]{2,3}|bf|[()\[\] ,;!])")
_TAG = re.compile(r"<(?:/[a-z_]{1,20}|\|?[a-z_]{2,20}\|?)>|<[bip]>(?=\w)", re.I)
_SUBSTITUTES = (
    *((mark, "") for mark in '*$`#{}\\"\r\ufeff\u200b\u201c\u201d'),
    *((tick, "") for tick in "\u2705\u2713\u2714\U0001f449\ufe0f"),
    *((space, " ") for space in "_\t\xa0\u202f"),
    *zip("\u2019\u2018\uff1a\uff08\uff09\u3002\u2011", "'':().-", strict=True),
    ("\u0130", "I"),  # the one letter whose lower case is longer, which would shift positions
)


def without_thoughts(reply: str) -> str:
    """What follows the model's private reasoning. Nothing, if that reasoning never ends."""
    tags = list(_THOUGHT_TAG.finditer(reply)) if "<" in reply else []
    if not tags:
        return reply
    # Some chat templates write the opening tag themselves, so that a reply only closes it.
    kept, start = [], None if tags[0][1] else 0
    for tag in tags:
        if not tag[1] and start is not None:
            kept.append(reply[start : tag.start()])
        start = tag.end() if tag[1] else None
    return "\n".join(kept if start is None else [*kept, reply[start:]])


def plain(text: str) -> str:
    """The text without Markdown, LaTeX, tags or JSON's punctuation; boxes become labels."""
    if "\\" in text or "<" in text:
        text = _TAG.sub("", _LATEX.sub("", _ANSWER_MARK.sub("\nAnswer: ", text)))
    if "**" in text:
        text = _BOLD_LETTER.sub(r"(\1)", text)
    for old, new in _SUBSTITUTES:
        if old in text:
            text = text.replace(old, new)
    return text.strip()
