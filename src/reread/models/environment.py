"""Where a provider is and how to sign in, as the environment says."""

import ipaddress
import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from reread.errors import BadInput
from reread.models.live import Provider

TIMEOUT_SECONDS = 600
GOOGLE_URL = "https://generativelanguage.googleapis.com/"
URL_VARIABLES = {"gemini": "GOOGLE_GEMINI_BASE_URL", "openai": "OPENAI_BASE_URL"}
KEY_VARIABLES = {"gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"), "openai": ("OPENAI_API_KEY",)}

# Local servers take any key, such as EMPTY or "anything". Blotting those out would corrupt replies.
_PLACEHOLDER = re.compile(r".{0,7}|[a-z]{8,12}")
_KEY_NAME = re.compile(r"(AZURE_OPENAI|GOOGLE|GEMINI|OPENAI|REREAD)_(\w+_)?(API|ADMIN)_KEY")
_URL_NAME = re.compile(r"(GOOGLE|OPENAI|REREAD)_(\w+_)?BASE_URL")


@dataclass(frozen=True)
class Server:
    provider: Provider
    url: str = field(repr=False)
    key: str = field(repr=False)

    @property
    def address(self) -> str:
        """Safe to print: no user, path or query."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def find_server(provider: Provider, deployment: str | None, must_be_own: bool = False) -> Server:
    """`must_be_own`: the model has other deployments, which the general URL would confuse."""
    url_variable, key_variables = URL_VARIABLES[provider], KEY_VARIABLES[provider]
    if deployment:
        prefix = "REREAD_" + re.sub("[^A-Z0-9]", "_", deployment.upper())
        if must_be_own or os.environ.get(f"{prefix}_BASE_URL"):
            # The general key is never sent to a deployment's own server.
            url_variable, key_variables = f"{prefix}_BASE_URL", (f"{prefix}_API_KEY",)
    url = os.environ.get(url_variable, "").strip()
    if not url and url_variable == URL_VARIABLES["gemini"]:
        url = GOOGLE_URL
    _check_url(url, url_variable)
    key = next(filter(None, (os.environ.get(name, "").strip() for name in key_variables)), "")
    names = " or ".join(key_variables)
    if not key and not (provider == "openai" and is_loopback(url)):
        raise BadInput(f"a call has to be made, and there is no key: set {names}")
    if not re.fullmatch("[ -~]*", key):
        raise BadInput(f"{names} holds a character that no key has")
    return Server(provider, url, key or "none")


def _check_url(url: str, variable: str) -> None:
    example = "such as http://127.0.0.1:8000/v1"
    if not url:
        raise BadInput(f"a call has to be made, and no server is named: set {variable}, {example}")
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable():
        raise BadInput(f"{variable} is not an HTTP address, {example}")


def timeout_seconds() -> float:
    """For one attempt at a call."""
    given = os.environ.get("REREAD_TIMEOUT", str(TIMEOUT_SECONDS)).strip()
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", given) or float(given) == 0:
        raise BadInput("REREAD_TIMEOUT is not a number of seconds above 0")
    return float(given)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def names_provider(variable: str) -> bool:
    return bool(_KEY_NAME.fullmatch(variable) or _URL_NAME.fullmatch(variable))


def credentials_in(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each provider credential with its variable, those inside base URLs included."""
    for name, value in environment.items():
        if _KEY_NAME.fullmatch(name):
            yield name, value.strip()
        elif _URL_NAME.fullmatch(name):
            yield from ((name, secret) for secret in _inside_url(value.strip()))


class Secrets:
    """Finds an environment's credentials in text."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        found = (secret for _, secret in credentials_in(environment))
        real = {secret for secret in found if not _PLACEHOLDER.fullmatch(secret)}
        spellings = real | {quote(secret, safe="") for secret in real}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def found_in(self, text: str) -> bool:
        return any(secret in text for secret in self._spellings)

    def scrub(self, text: str) -> str:
        for secret in self._spellings:
            text = text.replace(secret, "[credential]")
        return text


def _inside_url(url: str) -> list[str]:
    query = parse_qsl(url.partition("?")[2])
    values = [value for name, value in query if "version" not in name]
    if signed_in := re.search("//([^/]*)@", url):
        pair = unquote(signed_in[1])
        values += [pair.split(":", 1)[-1], b64encode(pair.encode()).decode()]
    return values
