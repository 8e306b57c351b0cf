from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "tholos_site"
    verbose_name = "Access"
