"""Conversations for testing the model client, and a way to ask one."""

import re
from contextlib import asynccontextmanager
from datetime import datetime
from uuid import uuid4

from activities.model.client import LanguageModel
from contracts.chat import ToolSpec
from contracts.conversation import Call, Conversation, Exchange, Step
from contracts.settings import Settings


def tool(name, schema, description="Does one thing."):
    return ToolSpec(name=name, description=description, inputSchema=schema)


def takes(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


CLICK = tool("click", takes(ref={"type": "string"}), "Click an element of the page by its ref.")
READ_PAGE = tool("read_page", takes(), "Read the page.")


def exchange(text, *steps, state="done", **page):
    return Exchange(text=text, state=state, steps=list(steps), **page)


def called(name="click", arguments=None, *, outcome=None, sent=False):
    call = Call(id=uuid4(), name=name, arguments=arguments or {"ref": "e3"}, outcome=outcome, sent=sent)
    return Step(text="", call=call)


def conversation(text="Hello", *steps, earlier=(), tools=(CLICK, READ_PAGE), **page):
    current = exchange(text, *steps, state="running", asked_at=datetime.now().astimezone(), **page)
    return Conversation(earlier=list(earlier), current=current, tools=list(tools))


def next_start(body):
    """Where the latest result of read_page tells the model to go on, if it does."""
    note = re.search(r"repeat this call with start (\d+)", body["messages"][-1]["content"])
    return note and int(note[1])


class Asker:
    """`await ask(...)` takes `conversation`'s arguments and gives the step. `pieces` is what was streamed."""

    def __init__(self, model):
        self.model = model
        self.pieces = []
        self.generation = None

    async def __call__(self, *args, **kwargs):
        self.pieces = []

        async def keep(piece):
            self.pieces.append(piece)

        self.generation = await self.model.generate(conversation(*args, **kwargs), uuid4(), keep)
        return self.generation.step


@asynccontextmanager
async def asking(url, **settings):
    async with LanguageModel(Settings(llm_url=url, **settings)) as model:
        yield Asker(model)
