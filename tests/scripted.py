"""Driving the real loop with given steps, or with a scripted model on loopback."""

import json
from contextlib import contextmanager

from agents.drivers.driver import Call, Script
from agents.loop import runner
from agents.runs import lifecycle
from agents.web.fetch import FixtureFetcher
from tests.loopback import serving


def call(tool, **args):
    return Call(tool, args)


FINISH = call("finish", summary="Done.")


def play(run, *calls, pages=None, fetcher=None, after_step=lambda step: None, corrects=False):
    """Advance the run through the calls and a closing `finish`. After a wait, play the same calls again."""
    runtime = runner.Runtime(
        Script([*calls, FINISH], corrects=corrects), fetcher or FixtureFetcher(pages or {}), after_step
    )
    runner.advance(run.pk, runtime)
    return lifecycle.find_run(run.pk)


def results(run):
    return [step.result for step in run.steps.all()]


class ScriptedModel:
    """Replies in turn with each of `replies`: a Call, a text, or a function of the HTTP handler."""

    def __init__(self, replies):
        self.replies = list(replies)
        self.requests = []
        self.url = ""

    def __call__(self, handler):
        if handler.command != "POST":
            return handler.reply("{}", 404)
        self.requests.append(json.loads(handler.body()))
        reply = self.replies.pop(0) if self.replies else FINISH
        if callable(reply):
            return reply(handler)
        if isinstance(reply, Call):
            reply = json.dumps({"thought": reply.thought, "tool": reply.tool, "args": reply.args})
        prompt = sum(len(message["content"]) for message in self.requests[-1]["messages"])
        completion = {
            "choices": [{"message": {"content": reply}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": prompt // 4, "completion_tokens": len(reply) // 4},
        }
        return handler.reply(json.dumps(completion), headers={"Content-Type": "application/json"})


@contextmanager
def scripted_model(*replies):
    model = ScriptedModel(replies)
    with serving(model) as address:
        model.url = f"{address}/v1"
        yield model
