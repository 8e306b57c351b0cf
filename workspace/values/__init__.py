"""What a cell's text means. All of it is pure."""
