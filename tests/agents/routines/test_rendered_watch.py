"""A watched shop whose page is drawn by a script from another host."""

import pytest

from agents.actions import decisions
from policies.models import Approval, Decision
from tests.agents.routines.world import add, column, run, starter, work
from tests.agents.web.test_browser import pages, shell
from tests.factories import RuleFactory
from tests.loopback import serving

pytestmark = pytest.mark.browser


@pytest.fixture
def asked(web, settings):
    """The requests that reach the script's host."""
    seen, settings.THOLOS_BROWSER = [], ""
    with serving(pages({"/app.js": 'show("39.00")'}, seen), "127.0.0.2") as other:
        settings.THOLOS_FETCH_ALLOW.append(other.removeprefix("http://"))
        starter("price-watch")
        add("prices", url=web.put("/kettle", shell("") + f'<script src="{other}/app.js"></script>'))
        yield seen


def test_the_owner_is_asked_about_the_scripts_host(asked):
    run("Watcher")
    approval = Approval.objects.get()
    assert (approval.target, asked) == ("127.0.0.2", [])
    decisions.always_allow(approval=approval)
    work()
    assert column("prices", "price") == [39]


def test_a_denied_host_is_not_reached_and_the_shell_gives_no_price(asked):
    RuleFactory(match="127.0.0.2", decision=Decision.DENY)
    step = run("Watcher").steps.get(tool="web_fetch")
    assert "stays empty" in step.error
    assert (asked, Approval.objects.count(), any(column("prices", "price"))) == ([], 0, False)
