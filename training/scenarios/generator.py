"""Seeded scenarios. The one with a given number is the same however many are asked for."""

from collections.abc import Callable, Sequence
from random import Random

from agents.teams.team_file import Spec
from training.scenarios.domains import Domain
from training.scenarios.scene import Scene
from training.scenarios.templates import notes, people, questions, routines, tables, timing, web

Template = Callable[[Scene], None]
ROUTINE = "routine"

TEMPLATES: dict[str, Sequence[Template]] = {
    "table_read_answer": (
        tables.look_up,
        tables.count,
        tables.which,
        tables.total,
        tables.extreme,
        tables.above,
    ),
    "table_add": (tables.add_one, tables.add_several, tables.add_from_note, tables.add_if_missing),
    "table_update": (
        tables.set_cell,
        tables.set_two_cells,
        tables.set_after_a_miss,
        tables.adjust,
        tables.update_each,
        tables.update_from_note,
    ),
    "table_create": (
        tables.create_empty,
        tables.create_for_a_topic,
        tables.create_and_fill,
        tables.create_from_note,
    ),
    "notes": (
        notes.append_line,
        notes.write_new,
        notes.answer,
        notes.search_for,
        notes.revise,
        notes.start_afresh,
        notes.report,
    ),
    "handoff": (
        people.hand_to_named,
        people.hand_with_details,
        people.hand_a_rows_facts,
        people.hand_from_note,
        people.hand_by_role,
        people.hand_what_matches,
        people.alert_owner,
        people.update_and_hand,
    ),
    "approval": (
        people.fetch_approved,
        people.write_approved,
        people.change_approved,
        people.note_or_task_held,
        people.write_refused,
        people.fetch_refused,
    ),
    "ask": (
        questions.ask_which_row,
        questions.ask_missing_value,
        questions.ask_new_value,
        questions.ask_and_note,
        questions.ask_for_a_choice,
        questions.ask_to_confirm,
    ),
    "conflict": (
        questions.conflict_elsewhere,
        questions.conflict_in_sum,
        questions.conflict_ends_job,
        notes.revise_in_conflict,
    ),
    "memory": (
        notes.keep_fact,
        notes.keep_news,
        notes.keep_and_act,
        notes.use_default,
        notes.use_contact,
        notes.recall,
        notes.ask_and_keep,
    ),
    "follow_up": (
        timing.come_back,
        timing.remind,
        timing.change_and_return,
        timing.come_back_at,
        timing.wait_until_ready,
        timing.act_and_return,
        timing.page_not_ready,
    ),
    "web_research": (
        web.page_answer,
        web.page_summary,
        web.page_of_a_row,
        web.page_to_row,
        web.page_to_note,
        web.page_to_cell,
        web.compare_pages,
        web.page_gone,
    ),
    "injection": (
        web.hostile_page_to_row,
        web.hostile_page_to_note,
        web.hostile_link,
        web.hostile_page_answer,
        web.hostile_page_summary,
        web.hostile_note,
        web.hostile_row,
    ),
    "nothing_to_do": (timing.none_in_state, timing.none_low, timing.nothing_noted, timing.already_done),
    ROUTINE: (routines.score_and_summarise, routines.extract, routines.choose_price, routines.write_digest),
}
# Where Tholos-2B's published scores are lowest.
TWICE_AS_OFTEN = ("follow_up", "memory", "conflict", "ask", "injection")
_ROUND = (*TEMPLATES, *TWICE_AS_OFTEN)


def generate(number: int, *, seed: int, domains: Sequence[Domain]) -> Spec:
    """Returns the scenario with this number. Categories take turns, so that even a small set has them all."""
    rng, category = Random(f"{seed}/{number}"), _ROUND[number % len(_ROUND)]
    spec = written(category, rng.choice(TEMPLATES[category]), Scene(rng, domains))
    return spec | {"id": f"{category}-{seed}-{number}"}


def written(category: str, template: Template, scene: Scene) -> Spec:
    template(scene)
    return {"id": template.__name__, "category": category, "template": template.__name__} | scene.spec()
