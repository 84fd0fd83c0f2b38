import json
import re

import pytest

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
