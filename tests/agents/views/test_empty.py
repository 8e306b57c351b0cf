import pytest


@pytest.mark.parametrize(
    ("route", "next_step"),
    [
        ("home", "Set up a model"),
        ("inbox", "See what the agents did"),
        ("board", "Write the first task"),
        ("timeline", "Go to the agents"),
        ("agents", "Choose a starter team"),
        ("rules", "write a rule"),
        ("settings", "Detect"),
    ],
)
def test_an_empty_page_says_what_to_do_next(get, route, next_step):
    assert next_step in get(route)
