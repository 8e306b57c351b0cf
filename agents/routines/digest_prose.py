"""What the model writes in a digest: summaries and an introduction, each checked against its rows."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from agents.drivers.driver import Call
from agents.drivers.model_request import NoValidStep
from agents.llm.errors import ModelError, Unavailable
from agents.meaning.words import sentences, unsupported
from agents.models import Step
from agents.routines import narrowed_step
from agents.routines.digest_settings import DigestSettings
from agents.routines.plain_prose import plain_markdown
from agents.routines.turn import Turn, as_asked
from agents.runs.leases import Lease
from agents.runs.options import Options
from agents.step_format.parsing import Args, InvalidStep
from agents.step_format.schema import STRING, closed
from workspace import clock
from workspace.models import Row
from workspace.text import one_line, shorten

log = logging.getLogger(__name__)

# How long a digest waits for a model that is down: about six hours of tries, or a day by the clock.
MOST_TRIES, LONGEST_WAIT = 75, timedelta(days=1)
ROWS_SHOWN = 8
ROW_LENGTH, ARTICLE_LENGTH = 400, 1000
LITTLE_TEXT = 200


class Prose(Turn[DigestSettings]):
    def ask_summary(self, title: str, row: Row, lease: Lease) -> Call | None:
        """Returns the step that keeps the model's summary, or None if there is too little to sum up."""
        key, columns = f"row:{row.pk}", [self.settings.title_column, self.settings.text_column]
        fetches = self.run.steps.filter(key=key, tool="web_fetch", status=Step.Status.DONE)
        pages = [narrowed_step.page_read(step.result, step.args["url"]) for step in fetches]
        texts = [
            self.text_of(row, self.settings.text_column),
            *(str(page.result.get("text", "")) for page in pages),
        ]
        if max(map(len, texts)) < LITTLE_TEXT:
            return None
        job = (
            f"Read the next row of {self.table}, then write the note {title}: one sentence on what its "
            "article says. Use only names and numbers that are in it."
        )
        reads = [narrowed_step.rows_read(self, [row], columns, length=ARTICLE_LENGTH), *pages]
        asked = self._ask(job, title, reads, lease)
        text, remark = one_line(asked.args["text"]) if asked else "", ""
        source = " ".join([self.text_of(row, self.settings.title_column), *texts])
        if made_up := unsupported(text, source):
            lacking = shorten(", ".join(sorted(made_up)), 100)
            text, remark = "", f"Dropped the summary of row {row.pk}: its article lacks {lacking}."
        args = {"table": self.table.name, "row": row.pk, "text": text}
        return as_asked(
            Call("row_summary", args, key=key, options=Options(unasked=True, remark=remark)), asked
        )

    def ask_introduction(
        self, title: str, rows: Sequence[Row], lease: Lease
    ) -> tuple[list[str], Call | None]:
        """Returns the model's paragraphs, less each sentence with a name or number that the rows lack."""
        columns = [self.settings.title_column, self.settings.text_column]
        job = (
            f"Read the new rows of {self.table}, then write the note {title}: one paragraph of two to four "
            "sentences on what matters most in them. Write no list and no addresses: those are added for you."
        )
        asked = self._ask(
            job, title, [narrowed_step.rows_read(self, rows, columns, length=ROW_LENGTH)], lease
        )
        source = " ".join(self.text_of(row, name) for row in rows for name in columns)
        paragraphs = map(sentences, asked.args["text"].splitlines() if asked else ())
        return [
            plain_markdown(" ".join(one for one in said if not unsupported(one, source)))
            for said in paragraphs
        ], asked

    def _ask(self, job: str, title: str, reads: Sequence[narrowed_step.Read], lease: Lease) -> Call | None:
        """Asks for a text, or returns None if the model writes none, after a wait if it is down."""
        args = closed({"title": {"const": title}, "text": STRING, "mode": {"enum": ["replace", "append"]}})
        tools = ["web_fetch"] if self.settings.source_list() else []
        try:
            return narrowed_step.ask(
                self, lease, job=job, reads=reads, choices={"note_write": args}, tools=tools, check=_has_text
            )
        except Unavailable:
            waited = clock.now() - (self.run.started_at or clock.now())
            if self.run.retries < MOST_TRIES and not (self.run.retries and waited > LONGEST_WAIT):
                raise
        except (NoValidStep, ModelError) as error:
            log.warning("%s does without its model: %s", self.run.agent, error)
        return None


def _has_text(args: Args) -> None:
    if not plain_markdown(args["text"]):
        raise InvalidStep("the text is empty")
