"""Watch: each row's page, checked for its price or for any change."""

from agents.routines.routine import Routine
from agents.routines.watch.changes import ChangeWatch
from agents.routines.watch.checking import WatchSettings
from agents.routines.watch.prices import PriceWatch

_STEPS = {"price": PriceWatch, "changes": ChangeWatch}

WATCH = Routine(
    name="watch",
    about="Watch: check each row's page for its price, or for changes",
    settings=WatchSettings,
    steps=lambda context, settings, table: _STEPS[settings.look_for](context, settings, table),
)
