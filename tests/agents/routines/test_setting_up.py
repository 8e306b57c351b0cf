"""Setting a team to work from the pages: starters, pasting, allowing sites, OPML and the agent's form."""

from io import BytesIO, StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from agents.actions.members import find_agent
from agents.models import Agent
from agents.routines.addresses import sources_in
from agents.routines.routine import ROUTINES
from agents.teams import opml
from policies.models import Decision, Rule
from tests.agents.routines.world import add, column, product, rows, run, starter, tasks, work, write
from tests.factories import RuleFactory
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.notes import find_note
from workspace.rows import add_rows
from workspace.tables import find_table

pytestmark = pytest.mark.django_db


def rules():
    return list(Rule.objects.order_by("pk").values_list("member__name", "match"))


def test_a_newcomer_adds_price_watch_pastes_a_product_and_gets_a_task(admin_client, web):
    assert "Add Price watch" in admin_client.get(reverse("starter_teams")).text
    admin_client.post(reverse("starter_teams"), {"team": "price-watch"})
    assert "Add Price watch" not in admin_client.get(reverse("starter_teams")).text
    paste = reverse("paste", args=[find_agent("Watcher").pk])
    assert paste in admin_client.get(reverse("paste_forms")).text
    url = web.put("/kettle", product(1250))
    for bad in ({"address": "a kettle"}, {"address": url, "target": "cheap"}):
        assert admin_client.post(paste, bad | {"allow": "on"}).status_code == 400
    assert (rows("prices"), rules()) == ([], [])
    for target in ("1000", "1.299,00"):
        admin_client.post(paste, {"address": url, "target": target, "allow": "on"})
    work()
    assert (column("prices", "target"), rules()) == ([1299], [("Watcher", "127.0.0.1")])
    assert tasks() == [("Kettle is at 1250 EUR", "todo")]


def test_the_offer_has_only_the_owners_sites_that_no_rule_covers(admin_client, web):
    starter("price-watch", allow=False)
    add("prices", url=web.put("/kettle", product(5)))
    run("Watcher")
    for url in ("Shop.test/a", "https://shop.test/b", "https://denied.test/", "nothing"):
        add("prices", url=url)
    add_rows(
        table=find_table("prices"), rows=[{"url": "https://api.test/"}], by=by_owner("API", untrusted=True)
    )
    RuleFactory(match="denied.test", decision=Decision.DENY)
    offer = f"{reverse('site_offer')}?table={find_table('prices').pk}"
    assert [site.host for site in admin_client.get(offer).context["sites"]] == ["127.0.0.1", "shop.test"]
    admin_client.post(offer, {"host": ["127.0.0.1", "api.test", "*"]})
    work()
    assert (rules()[1:], column("prices", "price")[0]) == ([("Watcher", "127.0.0.1")], 5)
    assert admin_client.get(f"{reverse('site_offer')}?table=x").context["sites"] == []


OPML = """
<?xml version="1.0" encoding="ISO-8859-1"?><opml><body><outline text="Folder">
<outline title="Café" xmlUrl="https://a.test/feed?x=1&y=2&amp;z=3" htmlUrl="https://a.test/"/>
<outline text="See https://evil.test/" xmlurl="http://b.test/rss"/><outline xmlUrl="file:///etc/passwd"/>
</outline><outline text="Known" xmlUrl="https://www.known.test/feed/"/></body></opml>
""".encode("latin-1")


def test_opml_adds_the_feeds_that_are_missing_and_their_sites_are_offered(admin_client, tmp_path):
    starter("research-desk", "known.test/feed", allow=False)
    note = find_note("Sources")
    admin_client.post(reverse("import_opml", args=[note.pk]), {"file": BytesIO(OPML)})
    body = find_note("Sources").body
    assert sources_in(body) == [
        "https://known.test/feed",
        "https://a.test/feed?x=1&y=2&z=3",
        "http://b.test/rss",
    ]
    assert "Café" in body
    admin_client.post(f"{reverse('site_offer')}?note={note.pk}", {"host": "a.test"})
    assert rules() == [("Scout", "a.test"), ("Writer", "a.test")]
    (tmp_path / "feeds.opml").write_bytes(OPML)
    call_command("import_opml", tmp_path / "feeds.opml", "--allow", stdout=StringIO())
    assert (find_note("Sources").body, ("Scout", "b.test") in rules()) == (body, True)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2", b"<html></html>", b"<a>" * 100_000])
def test_a_file_that_is_not_opml_is_refused(content):
    with pytest.raises(Refused, match="no feed in that file"):
        opml.feeds_in(content)


def agent_form(kind, **settings):
    shown = {name: field.initial for name, field in ROUTINES[kind].form.base_fields.items() if field.initial}
    inlines = {
        f"{name}-{part}_FORMS": 0 for name in ("schedules", "accesses") for part in ("TOTAL", "INITIAL")
    }
    given = {f"{kind}-{name}": value for name, value in (shown | settings).items()}
    return {"name": "Finder", "role": "You find jobs.", "max_steps": 12, "routine": kind} | inlines | given


def test_a_team_for_job_postings_is_built_from_the_form(admin_client, web):
    page = reverse("admin:agents_agent_add")
    refused = admin_client.post(page, agent_form("gather", table="", per_source="many"))
    assert set(refused.context["adminform"].form.errors) == {"gather-table", "gather-per_source"}
    assert not Agent.objects.exists()
    admin_client.post(page, agent_form("gather", table="jobs", sources="Job boards", hand_to="you"))
    listing = "".join(
        f'<h2><a href="/{job}">{job}</a></h2><p>€{n}00.00</p>' for n, job in enumerate(["Cook", "Vet"], 1)
    )
    write("Job boards", web.put("/jobs", listing))
    RuleFactory(match="127.0.0.1")
    run("Finder")
    assert (column("jobs", "title"), tasks()) == (["Cook", "Vet"], [("New rows in jobs", "todo")])
    change = reverse("admin:agents_agent_change", args=[find_agent("Finder").pk])
    assert 'name="gather-sources" value="Job boards"' in admin_client.get(change).text
    admin_client.post(change, agent_form("fill", table="jobs", columns="Pay = number\r\n- remote: yes or no"))
    assert list(rows("jobs")[0])[-2:] == ["Pay", "remote"]
