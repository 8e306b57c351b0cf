"""The inbox, and deciding the approvals and questions in it."""

from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from agents.actions import decisions
from agents.queries import inbox, wording
from agents.tools.tool import TOOLS
from agents.views.common import back, cleaned
from agents.views.forms import ArgumentsForm, SeveralForm
from policies.models import Approval
from workspace import clock, text
from workspace.errors import Refused

PAGE = 30
WEEK = timedelta(days=7)


@require_safe
def queue(request: HttpRequest) -> HttpResponse:
    pending = inbox.pending().select_related("step__run__task", "step__run__changeset")
    page = Paginator(pending, PAGE).get_page(request.GET.get("page"))
    held = inbox.previews(list(page))
    context = {
        "page": page,
        "held": held,
        "several": sum(not one.approval.is_question for one in held) > 1,
        "tasks": inbox.my_tasks().select_related("creator")[: inbox.MAX_LISTED],
        "failures": inbox.failures(),
    }
    return render(request, "agents/inbox.html", context)


@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    approval = inbox.find_approval(pk)
    typed = request.POST.get("text", "").replace("\r\n", "\n")
    if approval.status == Approval.Status.PENDING:
        messages.success(request, _decide(approval, request.POST.get("decision", ""), typed))
    elif typed.strip() and typed.strip() != approval.answer:
        raise Refused(f"That was already {approval.status}, so this wasn't sent: {typed}")
    else:
        messages.warning(request, f"That was already {approval.status}.")
    if request.htmx:  # type: ignore[attr-defined]
        return trigger_client_event(HttpResponse(), "decided")
    return redirect("inbox")


def _decide(approval: Approval, decision: str, text: str) -> str:
    action = wording.action_words(approval.tool, approval.target)
    futile = inbox.previews([approval])[0].preview.futile
    but = f" But this call changes nothing: {futile}." if futile else ""
    match decision:
        case "approve":
            decisions.approve(approval=approval)
            return f"Approved, but nothing will change: {futile}." if futile else "Approved."
        case "week":
            decisions.always_allow(approval=approval, until=clock.now() + WEEK)
            return f"For a week, {approval.member} may {action}.{but}"
        case "always":
            decisions.always_allow(approval=approval)
            return f"From now on, {approval.member} may {action}.{but}"
        case "deny":
            decisions.deny(approval=approval, reason=text)
            return "Declined." if approval.is_question else "Denied."
        case "answer":
            decisions.answer(approval=approval, text=text)
            return f"{approval.member} has your answer."
    raise Refused("Choose to approve, deny or answer.")


@require_POST
def decide_several(request: HttpRequest) -> HttpResponse:
    data = cleaned(SeveralForm(request.POST)).cleaned_data
    approve = data["decision"] == "approve"
    chosen = list(inbox.pending().filter(pk__in=data["approval"]))
    futile = sum(bool(one.preview.futile) for one in inbox.previews(chosen)) if approve else 0
    if count := decisions.decide_several(ids=[one.pk for one in chosen], approved=approve):
        but = f" Of those, {futile} can no longer be carried out." if futile else ""
        messages.success(
            request, f"{'Approved' if approve else 'Denied'} {text.counted(count, 'call')}.{but}"
        )
    elif data["approval"]:
        messages.warning(request, "Those were already decided.")
    else:
        messages.warning(request, "Tick the calls that you want to decide.")
    return back(request, fallback="inbox")


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    approval = get_object_or_404(Approval.objects.exclude(tool="ask"), pk=pk)
    is_pending = approval.status == Approval.Status.PENDING
    if not is_pending and request.method != "POST":
        messages.warning(request, f"That was already {approval.status}.")
        return redirect("inbox")
    held = inbox.previews([approval])[0] if is_pending else None
    shown = wording.visible(wording.as_json(approval.args))
    form = ArgumentsForm(request.POST or None, initial={"args": shown})
    stands = wording.as_json(TOOLS[approval.tool].as_it_stands(approval.args))
    if form.is_valid() and is_pending and request.POST.get("stands", stands).split() != stands.split():
        form.add_error("args", "It was changed while you were editing. Look at it above, then approve again.")
    if form.is_valid():
        try:
            decisions.approve(approval=approval, args=form.cleaned_data["args"])
        except Refused as error:
            form.add_error("args", str(error))
        else:
            messages.success(request, "Approved with your arguments.")
            return redirect("inbox")
    return render(
        request,
        "agents/approval_edit.html",
        {"approval": approval, "form": form, "held": held, "stands": stands},
    )
