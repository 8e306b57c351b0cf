"""The owner and the agents, as authors and assignees."""

from django.db.models import QuerySet

from workspace.errors import Refused
from workspace.models import Member
from workspace.text import checked_name, name_key

OWNER_NAME = "you"
# What models and people call the owner. No agent may take one of these names.
OWNER_KEYS = (OWNER_NAME, "owner", "the owner")
MAX_MEMBER_NAME = 60


def owner() -> Member:
    return Member.objects.get_or_create(is_owner=True, defaults={"name": OWNER_NAME, "key": OWNER_NAME})[0]


def tholos() -> Member:
    """Returns the author of what the program itself tells the owner: a deleted member, so in no list."""
    return Member.objects.filter(key="").first() or Member.objects.create(name="Tholos", key="", deleted=True)


def find_member(name: str) -> Member | None:
    key = name_key(name)
    return owner() if key in OWNER_KEYS else Member.live.filter(key=key).first()


def assignees() -> QuerySet[Member]:
    """Returns those who can be given work: the owner, and every agent but the MCP client."""
    return Member.live.filter(is_client=False)


def refuse_if_client(member: Member) -> None:
    if member.is_client:
        raise Refused(f"{member} is a program outside Tholos, so it can't be run or given work from here.")


def free_member_name(name: str, *, renaming: Member | None = None) -> str:
    """Returns the name as it will be stored, or refuses it if an agent may not have it."""
    name = checked_name(name, "An agent's name", MAX_MEMBER_NAME)
    holder = find_member(name)
    if holder and holder.is_owner:
        raise Refused(f"Agents call the owner “{name}”. Choose another name.")
    if holder and holder != renaming:
        raise Refused(f"There is already an agent called {holder.name}.")
    return name


def add_member(*, name: str) -> Member:
    name = free_member_name(name)
    return Member.objects.create(name=name, key=name_key(name))


def rename_member(*, member: Member, name: str) -> None:
    member.name = free_member_name(name, renaming=member)
    member.rekey(member.name)
    member.save()
