"""Requests and replies as plain text, the same for the terminal, the page and SQL."""

import json
from typing import Any

from reread.store.records import Message, Part, Reply, Request
from reread.study.manifests import Step


def message_text(message: Message) -> str:
    """Without its images."""
    return "\n".join(_part_text(part) for part in message.parts if "image" not in part)


def request_text(request: Request) -> str:
    return "\n\n".join(map(message_text, request.messages))


def _part_text(part: Part) -> str:
    return str(part["text"]) if part.keys() == {"text"} else compact(part)


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def asked_of(request: Request, draw: int) -> str:
    """All of a call's identity but its messages."""
    model = request.model + (f" at {request.deployment}" if request.deployment else "")
    settings = (f"{name} {compact(value)}" for name, value in request.settings.items())
    return ", ".join([model, *settings, f"draw {draw}"])


def reply_facts(reply: Reply) -> str:
    facts = [f"{reply.ending} ({reply.finish_reason})" if reply.finish_reason else reply.ending]
    if reply.usage:
        facts.append(f"{reply.usage.input:,} tokens in and {reply.usage.output:,} out")
    if reply.served_model:
        facts.append(f"served by {reply.served_model}")
    if reply.origin:
        facts.append(f"from {reply.origin}")
    return ", ".join(facts)


def reading_of(step: Step) -> str:
    return step.answer if step.answer is not None else f"({step.outcome or 'a score'})"
