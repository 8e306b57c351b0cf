"""From a sentence or an address to a team file. Nothing here saves anything."""
