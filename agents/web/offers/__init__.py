"""The price reader, which finds what a page sells and at what price."""
