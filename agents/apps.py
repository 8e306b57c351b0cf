from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        # Django's place for connecting the receivers of signals.
        from agents import tasks  # noqa: F401
        from agents.alerts import checking  # noqa: F401
