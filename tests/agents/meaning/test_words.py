import pytest

from agents.meaning.interests import interests_in
from agents.meaning.words import is_foreign, stems, unsupported


@pytest.mark.parametrize(
    ("note", "wanted", "unwanted"),
    [
        (
            "Interests:\r\n- Bees\r\n* Old maps\r\n\r\nNot of interest: golf, gossip.",
            ["Bees", "Old maps"],
            ["Golf", "Gossip"],
        ),
        ("# Likes\n1. Bees\n## Not interested in\n- Golf\n## Also\n- Maps", ["Bees", "Maps"], ["Golf"]),
        ("**Topics**\n• Bees\n**Avoid**\n• Golf", ["Bees"], ["Golf"]),
        ("I'm interested in bees. Anything on maps, please. No golf!", ["Bees", "Maps"], ["Golf"]),
        (
            "Sport, but not golf\nFilms (no horror)\nTea except chai",
            ["Sport", "Films", "Tea"],
            ["Golf", "Horror", "Chai"],
        ),
        ("I don't care about golf.\niPhone repair", ["iPhone repair"], ["Golf"]),
        (
            "- No-code tools\n- No Man's Sky\n- Notebooks\n- no golf",
            ["No-code tools", "No Man's Sky", "Notebooks"],
            ["Golf"],
        ),
        ("Not of interest: golf\nInterests: bees", ["Bees"], ["Golf"]),
        ("Interessen:\n- Bienen\n\nNicht von Interesse: Golf, Klatsch", ["Bienen"], ["Golf", "Klatsch"]),
        ("Les abeilles. Pas de golf.", ["Les abeilles"], ["Golf"]),
        ("\n- \n---\n", [], []),
        ("I like bees. Also maps. But no golf.", ["Bees", "Maps"], ["Golf"]),
        ("I love bees but I don't like wasps, or ants", ["Bees"], ["Wasps", "Ants"]),
        ("I hate golf. I can't stand gossip. I'm tired of polls.", [], ["Golf", "Gossip", "Polls"]),
        (
            "I'm not really into golf\nI have no interest in polls\nLess gossip",
            [],
            ["Golf", "Polls", "Gossip"],
        ),
        ("Golf doesn't interest me. Polls are boring.", [], ["Golf", "Polls"]),
        (
            "Hate speech\nTunnel boring\nFood but notably tea",
            ["Hate speech", "Tunnel boring", "Food but notably tea"],
            [],
        ),
    ],
)
def test_interests_are_read_as_people_write_them(note, wanted, unwanted):
    found = interests_in(note)
    assert (found.wanted, found.unwanted) == (wanted, unwanted)


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Die Regierung einigt sich auf den Haushalt", True),
        ("Le gouvernement adopte la réforme des retraites", True),
        ("Правительство приняло бюджет", True),
        ("政府が予算案を決定", True),
        ("Interessen:\n- Klimawandel", True),
        ("Kubernetes, llama.cpp, PostgreSQL", False),
        ("Robert De Niro opens a café in Los Angeles", False),
        ("", False),
    ],
)
def test_another_language_must_show_itself(text, foreign):
    assert is_foreign(text) == foreign


def test_a_script_without_spaces_has_words_too():
    assert stems("予算") <= stems("政府が予算案を決定")


@pytest.mark.parametrize(
    ("summary", "lacking"),
    [
        ("The port of Kiel's 3 cranes lift 1200 tonnes, says Marex.", set()),
        ("Siemens built them for Kiel.", {"Siemens"}),
        ("They lift 120 tonnes, or 1.2 million.", {"120", "1.2", "million"}),
        ("It has four cranes and an iPhone app.", {"4", "iPhone"}),
        ("Mare runs the port.", {"Mare"}),
    ],
)
def test_names_and_numbers_are_held_against_the_article(summary, lacking):
    assert unsupported(summary, "Marex puts up three cranes in Kiel. They lift 1,200 tonnes.") == lacking
