"""Reaching other programs' tools through the Model Context Protocol. All that a server says is untrusted."""
