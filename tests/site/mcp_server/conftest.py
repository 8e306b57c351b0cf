from uuid import uuid4

import pytest

from agents.actions import members
from agents.actions.client_calls import Session
from tests.factories import TableFactory
from tholos_site import sign_in
from tholos_site.api import entry
from tholos_site.mcp_server import answers


@pytest.fixture(autouse=True)
def fresh_throttle(monkeypatch):
    monkeypatch.setattr(entry, "throttle", sign_in.Throttle())


@pytest.fixture
def connect(db):
    """`connect(agent)` opens a session, and gives a function that makes a call and checks `isError`."""

    def open_session(agent=None, **fields):
        session = Session((agent or members.client_agent()).pk, uuid4().hex, "Desk", **fields)

        def call(tool, *, fails=False, **args):
            answer = answers.answer(session, tool, args, may_write=True)
            assert answer.is_error == fails, answer.fields
            return answer.fields

        return call

    return open_session


@pytest.fixture
def plants(db):
    return TableFactory(name="plants", columns=["name", "water"], rows=[{"name": "Fern", "water": "low"}])
