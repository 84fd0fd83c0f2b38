"""The pages that the tools are timed on. Each begins with the same few controls."""

from benchmarks.breadth_parts.bench import prose

_HEAD = """<title>{title}</title><style>#menu a {{ display: none }} #menu:hover a {{ display: inline }}</style>
<button onclick="count.textContent++">Count</button> <span id="count">0</span>
<span id="menu"><button>Menu</button> <a href="#help">Help</a></span>"""


def orders(rows: int) -> str:
    """A table with three controls in each row."""
    cells = (
        f'<tr><td><input type="checkbox" aria-label="Select {n}"><td><a href="#{n}">Order {n}</a>'
        f"<td>Workshop {n % 90}, <b>{n % 7} items</b><td><button>Edit {n}</button>"
        for n in range(rows)
    )
    return f"{_HEAD.format(title='Orders')}<table>{''.join(cells)}</table><p>The last words"


def form(fields: int) -> str:
    """Labelled fields, and a list with as many options."""
    options = "".join(f"<option>City {n}" for n in range(fields))
    inputs = "".join(f'<p><label for="f{n}">Field {n}</label> <input id="f{n}" name="f{n}">' for n in range(fields))
    return f"{_HEAD.format(title='Form')}<form><label>City <select>{options}</select></label>{inputs}</form>"


def article(words: int) -> str:
    """Paragraphs of 100 words with a link in each."""
    text = "".join(f'<p>{prose(97)} <a href="#{n}">See note {n}</a>' for n in range(words // 100))
    return f"{_HEAD.format(title='Article')}<main>{text}<p>The last words</main>"


def nest(levels: int) -> str:
    """Clickable elements, each inside the last. The HTML parser stops at 512 levels, so a script makes them."""
    return f"""{_HEAD.format(title="Nest")}<script>for (let n = 0, holder = document.body; n < {levels}; n++) {{
    holder = holder.appendChild(document.createElement("div"));
    holder.setAttribute("onclick", "");
    holder.append(`Level ${{n}}`);
    }}</script><p>The last words"""


def passwords(rows: int) -> str:
    """Each row has a secret of its own, which has to be masked in all the others."""
    lines = "".join(f'<p>Account {n} <input type="password" value="key-{n * 7919}">' for n in range(rows))
    return f"{_HEAD.format(title='Passwords')}{lines}<p>The last words"


def one_label(buttons: int) -> str:
    """Buttons that all take their name from one paragraph of as many words."""
    label = "".join(f"<b>word {n}</b> " for n in range(buttons))
    named = '<button aria-labelledby="label"></button>' * buttons
    return f'{_HEAD.format(title="Label")}<p id="label">{label}</p>{named}<p>The last words'


def frames(count: int) -> str:
    """Small frames, all in view."""
    frame = '<iframe srcdoc="Inside" width="20" height="10"></iframe>'
    return f"{_HEAD.format(title='Frames')}<p>{frame * count}<p>The last words"
