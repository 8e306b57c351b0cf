"""The JSON API. Only `entry` and `tokens` load before a script calls it: django-ninja takes 12 MB."""
