"""Splits an app's text into tokens. No word is reserved: a keyword may also be a name."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from ..errors import CompileError

MAX_CHARACTERS = 250_000
MAX_NESTING = 50

T = TypeVar("T")

TOKEN = re.compile(
    r'''
      (?P<skip>     [\s\ufeff]+ | --[^\r\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<number>   (?: [0-9]*\.[0-9]+ | [0-9]+(?:\.(?=[eEfFdD]))? ) (?:[eE][-+]?[0-9]+)? (?:[lLfFdD](?!\w))? )
    | (?P<word>     [A-Za-z_][A-Za-z0-9_]* )
    | `(?P<quoted>  [^`]+ )`
    | """(?P<text>  .*? )"""
    | (?P<string>   '[^'\r\n]*' | "[^"\r\n]*" )
    | (?P<symbol>   -> | \.\.\. | [<>=!]= | [^'"`] )
    ''',
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    at: int
    kind: str
    text: str

    @property
    def keyword(self) -> str:
        return self.text.lower() if self.kind in ("word", "symbol") else ""


def scan(text: str) -> Iterator[Token]:
    if len(text) > MAX_CHARACTERS:
        raise CompileError(MAX_CHARACTERS, f"an app may have at most {MAX_CHARACTERS:,} characters")
    at = 0
    while at < len(text):
        found = TOKEN.match(text, at)
        if not found or not (kind := found.lastgroup):
            raise CompileError(at, "this quote is never closed")
        if kind == "string":
            yield Token(at, "text", found[kind][1:-1])
        elif kind != "skip":
            yield Token(at, kind, found[kind])
        at = found.end()
    yield Token(len(text.rstrip()), "end", "")


class TokenCursor:
    def __init__(self, text: str) -> None:
        self.tokens = list(scan(text))
        self.position = 0
        self.depth = 0

    @property
    def at(self) -> int:
        return self.peek().at

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def sees(self, *keywords: str) -> bool:
        return self.peek().keyword in keywords

    def accept(self, *keywords: str) -> str | None:
        """Take the next token if it is one of these keywords, and return it."""
        if not self.sees(*keywords):
            return None
        self.position += 1
        return self.peek(-1).keyword

    def expect(self, *keywords: str) -> str:
        if keyword := self.accept(*keywords):
            return keyword
        *others, last = (f"'{keyword}'" for keyword in keywords)
        raise self.unexpected(f"{', '.join(others)} or {last}" if others else last)

    def take(self, what: str, *kinds: str) -> str:
        if self.peek().kind not in kinds:
            raise self.unexpected(what)
        self.position += 1
        return self.peek(-1).text

    def name(self, what: str = "a name") -> str:
        return self.take(what, "word", "quoted")

    def string(self) -> str:
        return self.take("a text in quotes", "text")

    def integer(self) -> int:
        digits = self.peek().text.rstrip("lL")
        if self.peek().kind != "number" or not digits.isdigit():
            raise self.unexpected("a whole number")
        if len(digits) > 19 or int(digits) >= 2**63:
            raise CompileError(self.at, "this number is too large for a long")
        self.position += 1
        return int(digits)

    def several(self, parse: Callable[["TokenCursor"], T], separator: str = ",") -> tuple[T, ...]:
        items = [parse(self)]
        while self.accept(separator):
            items.append(parse(self))
        return tuple(items)

    def unexpected(self, wanted: str) -> CompileError:
        found = "the end of the text" if self.peek().kind == "end" else f"'{self.peek().text[:40]}'"
        return CompileError(self.at, f"expected {wanted}, but found {found}")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise CompileError(self.at, f"this is nested more than {MAX_NESTING} levels deep")

    @contextmanager
    def nested(self) -> Generator[None]:
        depth = self.depth
        self.descend()
        yield
        self.depth = depth
