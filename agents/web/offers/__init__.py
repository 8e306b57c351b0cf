"""What a page sells, at what price."""
