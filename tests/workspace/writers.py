from workspace.history import Writer
from workspace.members import add_member, find_member
from workspace.models import Changeset, Row, Table


def by_agent(*, untrusted=False, step_id=None, source=""):
    author = find_member("Scout") or add_member(name="Scout")
    return Writer(author, Changeset.objects.create(author=author, label="A run"), untrusted, step_id, source)


def contents(table):
    table = Table.objects.get(pk=table.pk)
    return [
        row.values(table.columns)
        for row in Row.live.filter(table=table).order_by("pk").prefetch_related("cells")
    ]
