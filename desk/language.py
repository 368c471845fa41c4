"""The words in which the desk announces things. They come from a file for each language, in `languages/`."""

import re
import tomllib
from collections.abc import Mapping
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from string import Formatter

import msgspec

from ..model.annotated import LEVELS, Spot
from ..model.errors import RoadpulseError

Tables = dict[str, dict[str, str]]

_FOLDER = Path(__file__).with_name("languages")
CODES = ("en", "es", "pt", "id", "de", "tr", "th")

_TAG = re.compile(r"(\w\w)(?:[-_]\w{2,3})?")  # Such as "pt" or "pt-BR".
_NEAR = re.compile(r"(?<=[( ])near ([^()]+)(?=\))")


class _Values(dict[str, object]):
    def __missing__(self, key: str) -> str:
        return ""


class Language:
    """Makes phrases and sentences from a language's tables."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.nouns, types = tables["nouns"], tables["types"]
        self.type_words = {name: words[:1].upper() + words[1:] for name, words in types.items()}
        """Each kind of incident, as it starts a sentence."""
        self.level_words = tuple(self.type_words[level] for level in ("traffic", *LEVELS))
        """The same for each level's number."""
        self._contractions = [
            (re.compile(rf"\b{re.escape(old.strip())}(?= (?:{'|'.join(map(re.escape, names.split()))}) )"), new.strip())
            for change, names in tables["contractions"].items()
            for old, _, new in [change.partition(">")]
        ]
        self.place_words = lru_cache(10_000)(self._place_words)
        self.cause_words = lru_cache(10_000)(self._cause_words)
        self.about = lru_cache(10_000)(self._about)

    def say(self, table: str, name: str, /, **values: object) -> str:
        """Fill in a text of the tables. A value that is not given is left out."""
        text = self.tables[table].get(name)
        return name if text is None else text.format_map(_Values(values))

    def counted(self, table: str, name: str, count: int) -> str:
        """Return the singular or the plural of a text, with its names in braces still to be filled in."""
        return self.tables[table][name].split("|")[0 if count == 1 else -1]

    def time(self, time: datetime, form: str = "hour") -> str:
        return time.strftime(self.tables["times"][form])

    def _about(
        self, type: str, level: str | None, place: str, road: str | None, direction: str | None
    ) -> Mapping[str, object]:
        """Return the words for an incident that sentences are made of."""
        name = (level or "traffic") if type == "jam" else type
        return _Values(
            type_words=self.type_words[name],
            type_phrase=self.tables["types"][name],
            type_noun=self.nouns[type],
            place_words=self.place_words(place, road, direction),
        )

    def describe(self, type: str, spot: Spot) -> str:
        """Return an incident in a few words: "Heavy traffic at Borella"."""
        words = self.say("places", "cause", **self.about(type, spot.level, spot.name, spot.road, None))
        return words[:1].upper() + words[1:]

    def _cause_words(self, type: str, place: str, road: str | None, *, is_there: bool) -> str:
        """Return the cause of a jam as it stands in a sentence: "a crash at Borella", "a crash there"."""
        where = self.say("places", "there") if is_there else self.place_words(place, road)
        return self.say("places", "cause", type_phrase=self.tables["types"][type], place_words=where)

    def _place_words(self, place: str, road: str | None, direction: str | None = None) -> str:
        """Return a place as it stands in a sentence: "at Borella", "on Galle Road", "between Fort and Pettah"."""
        words = self._say_place(*self._parts(place, road))
        return words if direction is None else f"{words} ({self.say('directions', direction)})"

    def place_name(self, place: str, road: str | None) -> str:
        """Return a place as it stands alone in a list: "Borella", "Galle Road at Wellawatte"."""
        form, parts = self._parts(place, road)
        return self._say_place(f"{form}_name", parts) if form in ("corner", "stretch") else self._translate_near(place)

    def _parts(self, place: str, road: str | None) -> tuple[str, dict[str, str]]:
        """Take apart a name that the geocoder has joined with English words. Return its form, and what fills that."""
        joiner = self.tables["places"]["and"]
        if road and place.startswith(road):
            rest = place.removeprefix(road)
            if rest.startswith(" at "):
                return "corner", {"road": road, "place": rest.removeprefix(" at ")}
            if rest.startswith(" between "):
                return "stretch", {"road": road, "places": rest.removeprefix(" between ").replace(" and ", joiner, 1)}
            return "on", {"road": road, "place": place}
        if " – " in place:
            return "between", {"places": place.replace(" – ", joiner)}
        return "at", {"place": place}

    def _say_place(self, form: str, parts: dict[str, str]) -> str:
        words = self._translate_near(self.say("places", form, **parts))
        for pattern, contracted in self._contractions:
            words = contracted.join(pattern.split(words))
        return words

    def _translate_near(self, words: str) -> str:
        return _NEAR.sub(lambda near: self.say("places", "near", place=near[1]), words)


@cache
def built_in(code: str = "en") -> Language:
    return Language(tomllib.loads((_FOLDER / f"{code}.toml").read_text(encoding="utf-8")))


def load_language(code_or_path: str) -> Language:
    """Return a built-in language, or a user's file with English for whatever that leaves out."""
    if (found := _TAG.fullmatch(code_or_path.lower())) and found[1] in CODES:
        return built_in(found[1])
    if not (path := Path(code_or_path)).is_file():
        raise RoadpulseError(f"There is no language {code_or_path!r}. Give {', '.join(CODES)}, or a file of your own.")
    english = built_in().tables
    try:
        given = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Tables)
        for table, texts in given.items():
            for name, text in texts.items():
                _check(table, name, text, english)
    except UnicodeDecodeError:
        raise RoadpulseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise RoadpulseError(f"{path}: {error}.") from error
    return Language({table: texts | given.get(table, {}) for table, texts in english.items()})


def _check(table: str, name: str, text: str, english: Tables) -> None:
    """Raise `ValueError` for a text that would never be used, or that could not be filled in."""
    if table not in ("alerts", "contractions") and name not in english.get(table, ()):
        raise ValueError(f"there is no {name} under [{table}]")
    if table == "contractions" and not re.fullmatch(r" *[^ >]+ *> *[^>]+", name):
        raise ValueError(f'{name} under [contractions] must be a word and what it becomes, as in "em > na"')
    is_list = table == "formats" and name.endswith(("months", "weekdays"))
    if is_list and len(text.split()) != (wanted := len(english[table][name].split())):
        raise ValueError(f"{name} under [formats] needs {wanted} names, with spaces only between them")
    known = {field for each in english[table].values() for _, field, _, _ in Formatter().parse(each) if field}
    for _, field, form, conversion in Formatter().parse(text):
        if field is not None and (field not in known or form or conversion):
            choices = ", ".join(f"{{{each}}}" for each in sorted(known)) or "none"
            raise ValueError(f"{name} under [{table}] cannot have {{{field}}}. It can have {choices}")
