"""A table's alerts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from agents.alerts import editing
from agents.models import Alert
from agents.queries import alerts
from workspace.errors import Refused
from workspace.members import OWNER_NAME, assignees, find_member, owner
from workspace.text import counted
from workspace.views.common import go
from workspace.views.tables import get_table


@require_http_methods(["GET", "HEAD", "POST"])
def alerts_page(request: HttpRequest, pk: int) -> HttpResponse:
    table, given = get_table(pk), request.POST if request.method == "POST" else request.GET
    when, to = given.get("when", "").strip(), find_member(given.get("to") or OWNER_NAME)
    if to is None:
        raise Refused("That agent no longer exists. Reload the page.")
    if request.method == "POST":
        alert, is_new = editing.add_alert(table=table, when=when, to=to)
        known = alert.matches.count()
        already = f" It leaves out the {counted(known, 'row')} that already matched." if known else ""
        said = f"The alert is set.{already}" if is_new else "The table has this alert already."
        return go(request, reverse("alerts", args=[pk]), said)
    context = {"table": table, "when": when, "to": to, "listed": alerts.alerts_of(table)}
    context |= {
        "members": [owner(), *assignees().filter(is_owner=False)],
        "offers": list(alerts.suggestions(table)),
    }
    try:
        if when:
            judge = editing.drafted(table=table, when=when, to=to)
            rows, count = alerts.preview(judge)
            shown = [(row, row.values(judge.columns)) for row in rows]
            hints, waits = list(judge.known.hints(judge.query)), judge.query.moves and not judge.group
            context |= {"rows": shown, "count": count, "hints": hints, "waits": waits}
    except Refused as error:
        context["problem"] = str(error)
    return render(request, "agents/alerts.html", context)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    alert = get_object_or_404(Alert, pk=pk)
    if alert.watcher and not alert.watcher.member.deleted:
        raise Refused(f"This alert belongs to {alert.watcher}. To end it, empty its column with the target.")
    editing.remove_alert(alert=alert)
    return go(request, reverse("alerts", args=[alert.table_id]), f"Removed the alert “{alert.when}”.")
