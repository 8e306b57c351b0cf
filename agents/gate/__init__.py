"""The one gate: every step is decided here, whoever chose it, and leaves its record here."""
