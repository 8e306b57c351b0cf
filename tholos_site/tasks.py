"""What Huey runs for the data folder."""

from huey import crontab
from huey.contrib.djhuey import db_periodic_task

from tholos_site.data.upkeep import Caretaker

_caretaker = Caretaker()


@db_periodic_task(crontab(minute="*"))  # type: ignore[untyped-decorator]
def look_after_data() -> None:
    _caretaker.look()
