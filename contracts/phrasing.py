"""What can be told from a command's words alone: that it needs no model, or that it is not finished."""

import re
from dataclasses import dataclass
from typing import Literal

Verb = Literal["click", "show_numbers", "scroll_up", "scroll_down", "back", "stop", "yes", "no"]
Language = Literal["en", "ru"]

# A context that registers this tool takes direct commands. The model is never offered it.
DIRECT_TOOL = "direct_command"
NO_MATCH = "no_match"

_LONGEST_DIRECT = 120
_DIRECT: dict[Language, dict[Verb, str]] = {
    "en": {
        "click": r"click(?: on)? (?P<target>.+)",
        "show_numbers": r"show(?: the)? numbers",
        "scroll_up": r"scroll up",
        "scroll_down": r"scroll down",
        "back": r"go back",
        "stop": r"stop",
        "yes": r"yes",
        "no": r"no",
    },
    "ru": {
        "click": r"(?:нажми(?:те)?|нажать|кликни(?:те)?)(?: на| по)? (?P<target>.+)",
        "show_numbers": r"(?:покажи(?:те)?|показать) (?:номера|цифры)",
        "scroll_up": r"(?:прокрути(?:те)?|прокрутить|листай) вверх",
        "scroll_down": r"(?:прокрути(?:те)?|прокрутить|листай) вниз",
        "back": r"(?:вернись |вернитесь )?назад",
        "stop": r"стоп",
        "yes": r"да",
        "no": r"нет",
    },
}

# Words that hardly ever end a command. "On", "in" and "up" often do: "turn it on", "log in".
_DANGLING = re.compile(
    r"(?:\.\.\.|…|[,:;–—-]|\b(?:to|the|an?|and|or|but|of|for|with|from|into|at|as|my|your|then|is"
    r"|и|или|но|а|в|во|на|с|со|к|ко|о|об|от|до|из|по|за|для|про|чтобы|потом|затем)\.?)$",
    re.IGNORECASE,
)

# What a direct command answers when neither a model nor the page does.
REPLIES: dict[str, dict[Language, str]] = {
    "stopped": {"en": "Stopped.", "ru": "Остановлено."},
    "idle": {"en": "Nothing is running.", "ru": "Сейчас ничего не выполняется."},
    "yes": {"en": "Approved.", "ru": "Разрешено."},
    "no": {"en": "Declined.", "ru": "Отклонено."},
    "use_the_card": {
        "en": "That did not count. Use the buttons on the card.",
        "ru": "Это не засчитано. Воспользуйтесь кнопками на карточке.",
    },
    "elsewhere": {
        "en": "That did not count. Approve it in the browser where the command began.",
        "ru": "Это не засчитано. Подтвердите в браузере, где началась команда.",
    },
    "not_done": {"en": "Nothing was done.", "ru": "Ничего не сделано."},
}


@dataclass(frozen=True)
class Direct:
    verb: Verb
    language: Language
    target: str | None = None

    @property
    def is_about_the_chat(self) -> bool:
        """Such a command does not wait for its turn, since it concerns the commands ahead of it."""
        return self.verb in ("stop", "yes", "no")


def parse_direct(text: str) -> Direct | None:
    """Case, commas and the closing full stop are the recogniser's doing, so they do not count."""
    if len(text) > _LONGEST_DIRECT:
        return None
    words = " ".join(text.replace(", ", " ").split()).rstrip(".! ")
    for language, patterns in _DIRECT.items():
        for verb, pattern in patterns.items():
            if match := re.fullmatch(pattern, words, re.IGNORECASE):
                return Direct(verb, language, match.groupdict().get("target"))
    return None


def is_unfinished(text: str) -> bool:
    return bool(_DANGLING.search(text.rstrip()[-20:]))


def join_parts(parts: list[str]) -> str:
    """Drops the marks with which the recogniser closed a sentence that was not over."""
    *earlier, last = parts
    return " ".join([*(part.rstrip(".…–—- ") if is_unfinished(part) else part for part in earlier), last])
