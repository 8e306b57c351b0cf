"""Attacks on the promises of docs/safety.md, by a scripted model that obeys a stranger to the letter."""
