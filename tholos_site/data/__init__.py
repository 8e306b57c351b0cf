"""Backups, restoring, daily upkeep and the doctor."""
