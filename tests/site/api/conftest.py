import json
from itertools import count

import pytest
from django.test import Client

from tholos_site import sign_in
from tholos_site.api import entry, tokens
from tholos_site.models import ApiToken


@pytest.fixture(autouse=True)
def fresh_throttle(monkeypatch):
    monkeypatch.setattr(entry, "throttle", sign_in.Throttle())


@pytest.fixture
def script(db):
    """`script(access=…, trusted=…)` makes a token, and gives a function that calls the API with it."""
    numbers = count(1)

    def make(**fields):
        secret = tokens.create_token(token=ApiToken(name=f"Script {next(numbers)}", **fields))
        client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})

        def send(method, path, body=b"", expect=200):
            body = body if isinstance(body, bytes) else json.dumps(body)
            address = path if path.startswith("/") else f"/api/{path}"
            response = client.generic(method, address, body, "application/x-www-form-urlencoded")
            assert response.status_code == expect, response.text
            return None if expect == 204 else response.json()

        return send

    return make


@pytest.fixture
def api(script):
    return script()
