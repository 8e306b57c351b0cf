"""Model servers and their profiles, the client that asks them, the built-in engine and its downloads."""
