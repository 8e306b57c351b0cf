"""The JSON API. Only `entry` and `tokens` load before a script calls it: django-ninja is heavy."""
