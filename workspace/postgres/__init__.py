"""Tholos on PostgreSQL. Only `base` imports psycopg, which is an extra."""
