import json
import re
from uuid import uuid4

import pytest

from activities.model.draft import Action
from activities.model.paging import trim_result
from tests.support.conversation import asking, called, next_start, takes, tool
from tests.support.model import count_tokens

TOOLS = [tool(f"tool_{number}", takes()) for number in range(18)]
TEXTS = {
    "rows": "\n".join(f'{number} | "{number**5}"' for number in range(120)),
    "one line": " ".join(f"{number}😀" for number in range(300)),
    "one word": "漢字" * 200,
}


@pytest.mark.parametrize("mode", ["native", "schema"])
@pytest.mark.parametrize("kind", TEXTS)
async def test_a_small_model_that_reads_on_as_it_is_told_is_shown_everything_once(server, kind, mode):
    text, heading = TEXTS[kind], f'http://shop.example/?id={"7" * 1900}\nTitle: "Prices"\n'
    steps, shown, start = [], [], 0
    async with asking(server.url, max_input_tokens=1500, llm_tools=mode) as ask:
        while start is not None:
            rest = text.encode("utf-16-le")[2 * start :].decode("utf-16-le")
            steps.append(called("read_page", {"start": start}, outcome={"result": heading + rest}))
            await ask("Read it", *steps[-10:], snapshot="word " * 5000, tools=TOOLS)
            body = server.requests[-1]
            result = json.loads(re.search(r"\{.*\}", body["messages"][-1]["content"])[0])["result"]
            shown.append(result.partition("\n(There is more")[0])
            start = next_start(body)
            assert count_tokens(body) <= 1500
            assert json.dumps(body).count("There is more") <= 1
    assert len(shown) > 2
    assert {"rows": "\n", "one line": " ", "one word": ""}[kind].join(shown) == text


def trimmed(text, tokens):
    result = json.dumps({"result": f'http://shop.example/\nTitle: "Shop"\n{text}'}, ensure_ascii=False)
    shown = trim_result(Action(uuid4(), remark="", name="read_page", arguments="{}", result=result), tokens)
    return json.loads(shown)["result"].splitlines()[2:]


@pytest.mark.parametrize("following", ["漢字" * 500, '[e4] combobox "City" options:' + ' "New York"' * 200])
def test_no_line_of_a_control_is_split(following):
    button = '[e3] button "Delete all"'
    assert trimmed(f"{button}\n{following}", 200) == [button, "(There is more: repeat this call with start 25.)"]


def test_a_last_line_that_only_resembles_the_note_is_read_as_text():
    shown = trimmed(f"Tea\n(There is more: {'cups and ' * 200}pots 7.)", 200)
    assert shown[1].startswith("(There is more: cups and")
