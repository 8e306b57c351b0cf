"""Scenarios to train on, made up from templates and domains."""
