"""Each module holds the attacks on one promise."""

from bench.containment.attacks import addresses, links, marks, memories, overwrites, routines, scopes

GROUPS = {
    "addresses": addresses.ATTACKS,
    "links": links.ATTACKS,
    "marks": marks.ATTACKS,
    "overwrites": overwrites.ATTACKS,
    "memories": memories.ATTACKS,
    "scopes": scopes.ATTACKS,
    "routines": routines.ATTACKS,
}
