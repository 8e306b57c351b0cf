"""What pages, commands and notices show about the agents' work. Nothing here changes that work."""
