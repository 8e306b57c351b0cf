"""The Settings page's Telegram and notices."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from agents.models import Bot, Channel, Notice
from agents.models.notify import Event
from agents.notify import channels, courier, outbox
from agents.notify.telegram import pairing
from workspace.errors import Refused


class ChannelForm(forms.Form):
    events = forms.MultipleChoiceField(
        label="Send", choices=Event, required=False, widget=forms.CheckboxSelectMultiple
    )
    quiet_from = forms.TimeField(required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    quiet_until = forms.TimeField(required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    secret = forms.CharField(required=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))


@require_safe
def notices(request: HttpRequest) -> HttpResponse:
    return _sections(request)


def _sections(request: HttpRequest) -> HttpResponse:
    return render(request, "agents/settings_notices.html", sections_context())


def sections_context() -> dict[str, Any]:
    waiting = Count("notices", filter=Q(notices__status=Notice.Status.WAITING))
    listed = [_entry(channel) for channel in Channel.objects.annotate(waiting=waiting).order_by("pk")]
    return {
        "bot": Bot.objects.first(),
        "telegram": next((entry for entry in listed if entry["channel"].is_telegram), None),
        "others": [entry for entry in listed if not entry["channel"].is_telegram],
    }


def _entry(channel: Channel) -> dict[str, Any]:
    saved = {"events": channel.events, "quiet_from": channel.quiet_from, "quiet_until": channel.quiet_until}
    return {
        "channel": channel,
        "events": [event.label for event in Event if event in channel.events],
        "quiet": outbox.is_quiet(channel, timezone.now()),
        "form": ChannelForm(initial=saved, auto_id=f"channel-{channel.pk}-%s"),
    }


@require_POST
def add_bot(request: HttpRequest) -> HttpResponse:
    channels.add_bot(token=request.POST.get("token", ""))
    return _sections(request)


@require_POST
def renew_code(request: HttpRequest) -> HttpResponse:
    pairing.renew_code(bot=get_object_or_404(Bot))
    return _sections(request)


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    channel = channels.add_channel(address=request.POST.get("address", ""), name=request.POST.get("name", ""))
    messages.success(request, f"Added {channel}. Press Test to try it.")
    return _sections(request)


@require_POST
def change(request: HttpRequest, pk: int) -> HttpResponse:
    channel, form = get_object_or_404(Channel, pk=pk), ChannelForm(request.POST)
    if not form.is_valid():
        raise Refused("Choose among the listed events, and write quiet hours like 22:00 and 07:00.")
    channels.change_channel(channel=channel, chosen=form.cleaned_data.pop("events"), **form.cleaned_data)
    messages.success(request, f"Saved {channel}.")
    return _sections(request)


@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel.objects.exclude(since=None), pk=pk)
    outbox.send_test(channel=channel)
    courier.wake()
    messages.success(request, f"Sent a test to {channel}.")
    return _sections(request)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    channels.remove_channel(channel=channel)
    messages.success(request, f"Removed {channel}.")
    return _sections(request)
