"""Every page of the agents' half, and of the admin, is accessible and fits a phone."""

from django.contrib import admin
from django.urls import reverse
from playwright.sync_api import expect

from agents.actions.members import find_agent
from agents.models import Run
from agents.queries import inbox
from tests import month
from tests.browser import checks
from tests.factories import TaskFactory
from workspace.models import Task


def app_pages():
    scout, helper = find_agent("Scout"), find_agent("Helper")
    gathered, approval = scout.runs.earliest("pk"), inbox.pending().get(tool="note_write")
    return [
        *(
            "/",
            "/inbox/",
            "/board/",
            "/board/?stage=done",
            "/tasks/new/",
            "/timeline/",
            "/agents/",
            "/settings/",
        ),
        f"/rules/?agent={scout.pk}&tool=web_fetch&target=lab.example",
        f"/agents/teams/{scout.team_id}/share/",
        f"/approvals/{approval.pk}/edit/",
        *(f"/tasks/{task.pk}/" for task in Task.objects.filter(untrusted=True)[:2]),
        *(f"/runs/{gathered.pk}/{page}" for page in ("", "changes/", "undo/")),
        *(f"/runs/{run.pk}/" for run in (approval.step.run, Run.objects.get(status="failed"))),
        *(f"/agents/{agent.pk}/" for agent in (scout, helper)),
    ]


def admin_pages():
    """Each model's list and form, and one page that asks before deleting."""
    pages = [reverse("admin:agents_agent_delete", args=[find_agent("Scout").pk])]
    for model in admin.site._registry:
        route, first = f"admin:{model._meta.app_label}_{model._meta.model_name}", model.objects.first()
        pages.append(reverse(f"{route}_changelist"))
        if first:
            pages.append(reverse(f"{route}_change", args=[first.pk]))
        elif "has_add_permission" not in vars(type(admin.site.get_model_admin(model))):
            pages.append(reverse(f"{route}_add"))
    return pages


def test_no_page_has_a_serious_violation_or_scrolls_sideways(start_server, open_page):
    month.build(days=1)
    TaskFactory(title="x" * 400, details=f"https://example.com/{'y' * 400}")
    faults = {}
    with start_server() as server:
        page = open_page(server)
        for path in [*app_pages(), *admin_pages()]:
            assert page.goto(path).ok, path
            expect(page.locator("[hx-trigger=load][hx-swap=outerHTML], .htmx-request")).to_have_count(0)
            page.evaluate("document.querySelectorAll('details').forEach((one, at) => (one.open = at < 4))")
            faults[path] = checks.axe_violations(page) + ["scrolls sideways"] * checks.scrolls_sideways(page)
            faults[path] += [] if path.startswith("/admin/") else checks.small_targets(page)
        page.close()
    assert {path: found for path, found in faults.items() if found} == {}
