"""Prints invented, labelled posts from the files beside it: `python training/generate.py > invented.jsonl`.

In a template, (a|b|) is a choice, {rule} is any line under [rule], and {rule>toward} gives a place its role.
A heading's settings label every post that uses one of its lines. `posts=N` makes N posts from each line. Their
status is `now` unless the heading gives another, or `any` to leave it unlabelled.

In prose/, each line is one post. Its heading gives any of a status, a level and an incident, or "not" for no report.
Its places are marked as {at}, {<from}, {>to} and {^toward}.
"""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

LEVELS = [None, "clear", "light", "moderate", "heavy", "standstill"]
STATUSES = ["now", "planned", "over"]
WEIGHT = 0.3  # Of a post from a template. One in prose counts 1, as a real post does.
PLACE = re.compile(r"\{([<>^]?)(.+?)\}")
VAGUE = {None: 0, "closure": 1, "other": 2}  # Any other kind of incident comes before these.
ROLES = {"": "at", "<": "from", ">": "to", "^": "toward"}


@dataclass
class Rule:
    settings: dict[str, str]
    lines: list[str] = field(default_factory=list)


@dataclass
class Labels:
    level: str | None = None
    incident: str | None = None
    places: list[dict[str, str]] = field(default_factory=list)


def read_rules() -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if heading := re.fullmatch(r"\[(\S+)(.*)\]", line):
                rule = rules[heading[1]] = Rule(dict(pair.split("=") for pair in heading[2].split()))
            elif line and not line.startswith("# "):
                rule.lines += line.split(" ¦ ")
    return rules


def read_prose(path: Path) -> Iterator[dict[str, object]]:
    for section in path.read_text(encoding="utf-8").split("\n\n")[1:]:
        heading, *lines = section.splitlines()
        labels = heading.strip("[]").split()
        for line in lines:
            text = PLACE.sub(r"\2", line).replace("\\n", "\n")
            if labels == ["not"]:
                yield {"text": text, "report": False}
                continue
            yield {
                "text": text,
                "report": True,
                "level": next((label for label in labels if label in LEVELS), None),
                "incident": next((label for label in labels if label not in LEVELS + STATUSES), None),
                "status": next((label for label in labels if label in STATUSES), None),
                "places": [{"text": name, "role": ROLES[mark]} for mark, name in PLACE.findall(line)],
            }


class Writer:
    def __init__(self, rules: dict[str, Rule]) -> None:
        self.rules = rules
        self.random = random.Random(0)

    def post(self, rule: Rule, line: str) -> dict[str, object]:
        labels = Labels()
        text = self.expand(rule, line, labels)
        if rule.settings.get("dress") != "no":
            text = " ".join([self.fill("{opening}", Labels()), text, self.fill("{ending}", Labels())])
        text = (
            re.sub(" +", " ", text)
            .strip()
            .replace("##", "#")
            .replace("\\n", "\n")
            .replace("⟨", "(")
            .replace("⟩", ")")
            .replace("∣", "|")
        )
        case = self.random.choices([str, str.lower, str.upper], [14, 5, 1])[0]
        text = case(text[0].upper() + text[1:])
        if rule.settings.get("report") == "no":
            return {"text": text, "report": False, "weight": WEIGHT}
        return {
            "text": text,
            "report": True,
            "level": rule.settings.get("level", labels.level),
            "incident": labels.incident,
            "status": rule.settings.get("status", "now") if rule.settings.get("status") != "any" else None,
            "places": [place | {"text": case(place["text"])} for place in labels.places],
            "weight": WEIGHT,
        }

    def expand(self, rule: Rule, line: str, labels: Labels, role: str = "at") -> str:
        labels.level = max(labels.level, rule.settings.get("level"), key=LEVELS.index)
        labels.incident = max(labels.incident, rule.settings.get("incident"), key=lambda kind: VAGUE.get(kind, 3))
        if "place" not in rule.settings:
            return self.fill(line, labels, role)
        name = " ".join(self.fill(line, Labels()).split())
        name = self.random.choices([name, name.lower(), name.capitalize()], [12, 3, 1])[0]
        labels.places.append({"text": name, "role": role})
        return f"#{name}" if name.isalpha() and self.random.random() < 0.08 else name

    def fill(self, line: str, labels: Labels, role: str = "at") -> str:
        def choose(choice: re.Match[str]) -> str:
            return self.random.choice(choice[1].split("|"))

        def use(slot: re.Match[str]) -> str:
            rule = self.rules[slot[1]]
            return self.expand(rule, self.random.choice(rule.lines), labels, slot[2] or role)

        while "(" in line:
            line = re.sub(r"\(([^()]*)\)", choose, line)
        return re.sub(r"\{([\w-]+)(?:>(\w+))?\}", use, line)


def invent() -> Iterator[dict[str, object]]:
    """Yield the posts of the templates, and then those in prose."""
    writer = Writer(read_rules())
    for rule in writer.rules.values():
        for line in rule.lines:
            for _ in range(int(rule.settings.get("posts", 0))):
                yield writer.post(rule, line)
    for path in sorted(Path(__file__).with_name("prose").glob("*.txt")):
        yield from read_prose(path)


if __name__ == "__main__":
    for post in invent():
        print(json.dumps(post))
