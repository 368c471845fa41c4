"""Prints the labelled posts of this folder as JSON lines, with offsets.

    python training/world/markup.py                  the model-written posts, from LANGUAGE.txt
    python training/world/markup.py --held-out       those of held-out/, which are never trained on
    python training/world/markup.py --real FOLDER    the real posts of a data set, with the labels of labels/

In LANGUAGE.txt each line is one post. The heading above it gives its status (`now` if left out), level and
incident, as in `[over clear accident]`, or is `[not]` for posts that are not reports. Inside a report:

    {at} {<from} {>to} {^toward}    a place, and its role
    {Main St|clear}                 a place whose level is not the post's; `none` if it has no level
    *words* or *words|clear*        the words that state the post's level, or a lesser one
    ~words~                         the words that name the incident
    {words=north}                   a direction: north, south, east, west, in, out or both

`\\n` is a line break, and a line that starts with "# " is a comment.

The real posts may not be redistributed, so labels/ and blind/ hold only their ids, labels and offsets.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]

HERE = Path(__file__).parent
LEVELS = ("clear", "light", "moderate", "heavy", "standstill")
INCIDENTS = ("accident", "breakdown", "roadworks", "flood", "hazard", "event", "signal", "closure", "other")
FIELDS = {"status": ("planned", "over"), "level": LEVELS, "incident": INCIDENTS}
ROLES = {"": "at", "<": "from", ">": "to", "^": "toward"}
DIRECTIONS = {way: f"{way}bound" for way in ("north", "south", "east", "west", "in", "out")} | {"both": "both"}

HEADING = re.compile(r"\[([a-z ]+)\]")
MARK = re.compile(
    r"(?:(?P<place>\{(?P<role>[<>^]?))|(?P<fence>[*~]))"
    r"(?P<words>[^{}*~|=]+)(?:\|(?P<level>\w+)|=(?P<direction>\w+))?"
    r"(?(place)\}|(?P=fence))"
)


def parse_heading(heading: str) -> Row:
    """Return the labels that a heading such as "over clear accident" gives to its posts."""
    if heading == "not":
        return {"report": False, "status": None, "level": None, "incident": None}
    words = heading.split()
    labels = {field: word for word in words for field, values in FIELDS.items() if word in values}
    if len(labels) != len(words):
        raise ValueError(f"[{heading}] is not a status, a level and an incident")
    return {"report": True, "status": "now", "level": None, "incident": None} | labels


def parse_post(line: str, labels: Row) -> Row:
    """Return the row of one marked-up post. Offsets count the code points of its plain text."""
    line = line.replace("\\n", "\n")
    text = MARK.sub(r"\g<words>", line)
    if stray := re.search(r"[{}*~]", text):
        raise ValueError(f"{stray[0]} is not part of a mark")
    if text != line and not labels["report"]:
        raise ValueError("only a report has marks")
    row: Row = {"text": text, **labels, "places": [], "level_words": [], "incident_words": [], "direction": None}
    removed = 0
    for mark in MARK.finditer(line):
        start, words = mark.start() - removed, mark["words"]
        removed += len(mark[0]) - len(words)
        _add_mark(row, mark, {"text": words, "start": start, "end": start + len(words)})
    return row


def _add_mark(row: Row, mark: re.Match[str], span: Row) -> None:
    if span["text"] != span["text"].strip():
        raise ValueError(f"{mark[0]} starts or ends with a space")
    if mark["direction"]:
        if mark["direction"] not in DIRECTIONS:
            raise ValueError(f"{mark[0]} has an unknown direction")
        row["direction"] = row["direction"] or span | {"value": DIRECTIONS[mark["direction"]]}
    elif mark["place"]:
        role = ROLES[mark["role"]]
        level = _level(row, mark) if mark["level"] or role != "toward" else None
        row["places"].append(span | {"role": role, "level": level})
    elif mark["fence"] == "*" and row["level"]:
        row["level_words"].append(span | {"level": _level(row, mark)})
    elif mark["fence"] == "~" and row["incident"]:
        row["incident_words"].append(span)
    else:
        raise ValueError(f"the heading has no label for {mark[0]}")


def _level(row: Row, mark: re.Match[str]) -> str | None:
    level = mark["level"] or row["level"]
    if level in (None, "none"):
        return None
    if row["level"] is None or level not in LEVELS[: LEVELS.index(row["level"]) + 1]:
        raise ValueError(f"{mark[0]} needs a level that is no worse than the post's")
    return level


def read_written(folder: Path = HERE) -> Iterator[Row]:
    """Yield the posts of each LANGUAGE.txt in a folder. A faulty line raises ValueError, with its number."""
    for path in sorted(folder.glob("*.txt")):
        labels: Row | None = None
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            try:
                if heading := HEADING.fullmatch(line):
                    labels = parse_heading(heading[1])
                elif line and not line.startswith("# "):
                    if labels is None:
                        raise ValueError("a post needs a heading above it")
                    yield {"language": path.stem} | parse_post(line, labels)
            except ValueError as error:
                raise ValueError(f"{path}:{number}: {error}") from None


def read_real(data: Path, labels: Path = HERE / "labels") -> Iterator[Row]:
    """Yield the labelled real posts. Each file of labels takes its texts from the file of that name in `data`."""
    for path in sorted(labels.glob("*.jsonl")):
        texts = {post["id"]: post["text"] for post in _read_json_lines(data / path.name)}
        for row in _read_json_lines(path):
            text = texts[row["id"]]
            for span in filter(None, [*row["places"], *row["level_words"], *row["incident_words"], row["direction"]]):
                span["text"] = text[span["start"] : span["end"]]
            yield {"language": path.stem.split("-")[0], "text": text} | row


def _read_json_lines(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--held-out", action="store_true")
    which.add_argument("--real", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    for post in read_real(args.real) if args.real else read_written(HERE / "held-out" if args.held_out else HERE):
        print(json.dumps(post, ensure_ascii=False))
