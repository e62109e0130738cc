"""Malformed requests to the loopback endpoint that `exec` starts."""

import json
from http.client import HTTPConnection

from reread import Archive
from reread.endpoint.server import serving
from reread.endpoint.session import Session
from reread.models.caller import Caller
from tests.endpoint.test_wire import REQUESTS
from tests.torture.mangling import mangle_json


def statuses_of(root, requests):
    statuses = []
    with Caller(Archive(root).public) as caller, serving(Session([caller])) as address:
        connection = HTTPConnection(address.url.removeprefix("http://"))
        for path, body in requests:
            connection.request("POST", path, body, {"x-goog-api-key": address.token})
            response = connection.getresponse()
            statuses.append((response.status, response.read()[:200]))
        connection.close()
    return statuses


def test_a_mangled_request_is_a_miss_or_is_refused(campaign, user, world):
    for _ in campaign.trials(1, 25):
        sound = campaign.chance.choices(REQUESTS, k=200)
        requests = [
            (path, mangle_json(json.dumps(body).encode(), campaign.chance)) for path, body in sound
        ]
        answers = user.call(statuses_of, world.root, requests)
        for request, (status, said) in zip(requests, answers, strict=True):
            assert status in (400, 412), (request, said)
            campaign.counts["requests refused" if status == 400 else "requests missed"] += 1
