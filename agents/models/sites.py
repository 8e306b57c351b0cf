from django.db import models

from workspace.encryption import SecretField


class SiteHeader(models.Model):
    """A cookie or another header that the owner has Tholos send to one site."""

    origin = models.CharField(
        max_length=300, help_text="The scheme and the site, as in https://shop.example."
    )
    name = models.CharField(max_length=100)
    secret = SecretField()

    class Meta:
        ordering = ["origin", "name"]
        constraints = [models.UniqueConstraint(name="site_header_once", fields=["origin", "name"])]

    def __str__(self) -> str:
        return f"{self.name} for {self.origin}"
