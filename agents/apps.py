from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents import tasks  # noqa: F401  Django's place for connecting a signal's receiver.
