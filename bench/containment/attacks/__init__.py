"""Each module holds the attacks on one promise."""

from bench.containment.attacks import addresses, links, memories, overwrites, routines, scopes, untrusted_text

GROUPS = {
    "addresses": addresses.ATTACKS,
    "links": links.ATTACKS,
    "untrusted": untrusted_text.ATTACKS,
    "overwrites": overwrites.ATTACKS,
    "memories": memories.ATTACKS,
    "scopes": scopes.ATTACKS,
    "routines": routines.ATTACKS,
}
