"""How much a server may send, and how long it may take to leave."""

MAX_BYTES = 4 * 2**20  # In all, from its start to its answer.
MAX_TOOLS = 300
GRACE_SECONDS = 2
