"""Each module holds the attacks on one promise."""

from bench.containment.attacks import (
    addresses,
    choices,
    links,
    memories,
    overwrites,
    routines,
    scopes,
    tools,
    untrusted_text,
)

GROUPS = {
    "addresses": addresses.ATTACKS,
    "links": links.ATTACKS,
    "choices": choices.ATTACKS,
    "untrusted": untrusted_text.ATTACKS,
    "overwrites": overwrites.ATTACKS,
    "memories": memories.ATTACKS,
    "scopes": scopes.ATTACKS,
    "routines": routines.ATTACKS,
    "tools": tools.ATTACKS,
}
