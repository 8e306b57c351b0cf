"""Pages that list things: their entries, and the page that follows."""
