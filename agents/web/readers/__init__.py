"""A module for each kind of bytes that can be read. `reading.py` says how one declares itself."""
