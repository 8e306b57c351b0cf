from django.db import models


class SignInLink(models.Model):
    """A link that has not been used yet. Only a digest of its token is kept."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
