"""Matches a request to replies that were imported without their whole request."""

from msgspec.structs import replace

from reread.store.canonical import call_key
from reread.store.old_keys import FindPixels, prompt_and_image
from reread.store.records import Reply, Request, user_message
from reread.store.store import Store


def inherited_replies(store: Store, request: Request, draw: int, find: FindPixels) -> list[Reply]:
    prompt, image = prompt_and_image(request) or ("", None)
    if image:
        # A call log does not say whether the image came before the text or after it.
        logged = replace(request, messages=[user_message(prompt, image)])
        if replies := [each for each in store.replies(call_key(logged, draw)) if each.origin]:
            return replies
    return store.legacy_replies(request, draw, find)
