"""What the owner does, on a page, with a command or through the bot: decide, undo, trust, dry-run, prune."""
