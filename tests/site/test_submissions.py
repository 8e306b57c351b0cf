"""A form that is sent twice is carried out once."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from agents.models import Run
from agents.runs import lifecycle
from tests.factories import RunFactory, TableFactory
from tholos_site import submissions
from tholos_site.models import Submission
from workspace.members import owner
from workspace.models import Row, Task

pytestmark = pytest.mark.django_db


def form_on(client, path, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]
    return fields | {"csrfmiddlewaretoken": token}


@pytest.fixture
def task(admin_client):
    return lambda: form_on(admin_client, "/tasks/new/", title="Call", assignee=owner().pk)


def test_a_repeat_leads_where_the_first_did_and_a_new_page_counts_anew(admin_client, task):
    form = task()
    first, second = (admin_client.post("/tasks/new/", form) for _ in range(2))
    assert (first["Location"], Task.objects.count()) == (second["Location"], 1)
    admin_client.post("/tasks/new/", task())
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        admin_client.post("/tasks/new/", form)
    assert Task.objects.count() == 3


def test_it_holds_for_a_retry_and_for_a_row_through_htmx(admin_client):
    table, run = TableFactory(), RunFactory()
    lifecycle.stop_run(run=run)
    retry = form_on(admin_client, f"/runs/{run.pk}/")
    row = form_on(admin_client, f"/tables/{table.pk}/", **{f"cell-{table.columns[0].pk}": "Tea"})
    for _ in range(2):
        admin_client.post(f"/runs/{run.pk}/retry/", retry)
        added = admin_client.post(reverse("row_add", args=[table.pk]), row, headers={"HX-Request": "true"})
        assert added["HX-Redirect"] == f"/tables/{table.pk}/"
    assert (Run.objects.count(), Row.objects.count()) == (2, 1)


def test_a_refused_form_is_answered_afresh(admin_client, task):
    form = task() | {"title": ""}
    assert all("required" in admin_client.post("/tasks/new/", form).text for _ in range(2))


def test_a_form_that_a_kill_cut_off_can_be_sent_again_after_the_restart(admin_client, task, monkeypatch):
    monkeypatch.setattr(submissions, "WAIT_SECONDS", 0.1)
    admin_client.post("/tasks/new/", form := task())
    Submission.objects.update(location="")
    assert admin_client.post("/tasks/new/", form).status_code == 409
    submissions.forget_unfinished()
    assert admin_client.post("/tasks/new/", form).status_code == 302


@pytest.mark.django_db(transaction=True)
def test_requests_that_overlap_are_carried_out_once(admin_client, task):
    def send(form):
        client = Client()
        client.cookies = admin_client.cookies
        try:
            return client.post("/tasks/new/", form)["Location"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(send, [task()] * 4))) == Task.objects.count() == 1
