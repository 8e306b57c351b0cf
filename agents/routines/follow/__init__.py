"""Follow: a listing's entries as rows of a table, kept up to date."""

from agents.routines.follow.following import Follow
from agents.routines.follow.settings import FollowSettings
from agents.routines.routine import Routine

FOLLOW = Routine(
    name="follow",
    about="Follow: keep a row for each entry of a listing, such as flats, jobs or products",
    settings=FollowSettings,
    steps=Follow,
)
