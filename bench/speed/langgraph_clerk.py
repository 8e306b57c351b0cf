"""The clerk's job in LangGraph, as lean as it can be written: no client library, validation or history."""

import json
import sqlite3
from pathlib import Path
from typing import Any
from uuid import uuid4

import requests
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, convert_to_openai_messages
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langsmith import tracing_context

from agents.drivers.step_schema import step_schema
from agents.step_format import wire
from bench.speed import clerk


class Peer:
    """A graph that sends the model the same opening messages and schema, and commits each row to SQLite."""

    def __init__(self, file: Path, *, model_url: str, synchronous: int, system: str, first: str) -> None:
        self.file, self.model_url, self.opening = file, model_url, (system, first)
        self.checkpoints, self.data = (self._connect(synchronous) for _ in range(2))
        self.data.execute(f"CREATE TABLE {clerk.TABLE} ({', '.join(clerk.COLUMNS)})")
        self.session = requests.Session()
        self.session.trust_env = False
        self.schema = step_schema(clerk.TOOLS, {clerk.TABLE: clerk.COLUMNS})
        graph = StateGraph(MessagesState)
        graph.add_node("model", self._ask)
        graph.add_node("tool", self._add)
        graph.add_edge(START, "model")
        graph.add_conditional_edges(
            "model", lambda state: END if _step(state)["tool"] == "finish" else "tool"
        )
        graph.add_edge("tool", "model")
        self.graph = graph.compile(checkpointer=SqliteSaver(self.checkpoints))

    def _connect(self, synchronous: int) -> sqlite3.Connection:
        opened = sqlite3.connect(self.file, check_same_thread=False)
        opened.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous}")
        return opened

    def _ask(self, state: MessagesState) -> dict[str, Any]:
        named = {"name": "step", "strict": True, "schema": self.schema}
        body = {
            "messages": convert_to_openai_messages(state["messages"]),
            "response_format": {"type": "json_schema", "json_schema": named},
        }
        answer = self.session.post(f"{self.model_url}/chat/completions", json=body, timeout=60).json()
        return {"messages": [AIMessage(answer["choices"][0]["message"]["content"])]}

    def _add(self, state: MessagesState) -> dict[str, Any]:
        insert = f"INSERT INTO {clerk.TABLE} VALUES (:{', :'.join(clerk.COLUMNS)})"
        with self.data:
            ids = [self.data.execute(insert, row).lastrowid for row in _step(state)["args"]["rows"]]
        return {"messages": [HumanMessage(wire.TOOL_RESPONSE.format(result=json.dumps({"rows": ids})))]}

    def run(self) -> None:
        system, first = self.opening
        with tracing_context(enabled=False):
            self.graph.invoke(
                {"messages": [SystemMessage(system), HumanMessage(first)]},
                {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": 4 * clerk.STEPS},
                durability="sync",
            )

    def rows(self) -> int:
        return int(self.data.execute(f"SELECT count(*) FROM {clerk.TABLE}").fetchone()[0])


def _step(state: MessagesState) -> Any:
    return json.loads(state["messages"][-1].text)
