"""Puts the options that a message names into the words of the interface in use.

A message marks an option with backticks, alone or with a value: "Raise `max_bias`.",
"Pass `regime=fermi`." A command is marked as `hamfit compare`. Python shows marks as they are.
"""

import copy
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

Record = TypeVar("Record")
Sentence = tuple[str, list[tuple[str, str | None]]]
"""Its text, and the name and value of each of its marks."""

_MARK = r"(?P<verb>\b[Pp]ass )?`(?P<inner>(?P<name>(?:hamfit )?[a-z_]+)(?:=(?P<value>[^`]+))?)`"
# Messages quote what they repeat of a file or of what was typed.
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*"|“[^”]*”)(?!\w)"""
_SENTENCE_END = r"(?P<end>(?<=[.?!])\s+)"
_PROSE_FIELDS = {"message", "warnings", "notes", "cause", "advice", "not_a_chain", "assumptions"}


@dataclass(frozen=True)
class Wording:
    """An interface's words for one command. With none, messages stay as they are."""

    words: Mapping[str, str] = field(default_factory=dict)
    """By mark: every option's name, and any name=value that has words of its own."""
    lacking: frozenset[str] = frozenset()
    """The options of other commands. A sentence that names one is dropped."""
    alone: str = "{}"
    with_value: str = "{} {}"
    quote: Callable[[str], str] = str
    """Makes a value fit to be typed."""
    imperative: str = "pass"
    """What a user does to an option, in place of the "pass" that stands before a mark."""
    verbatim: tuple[str, ...] = ()
    """The user's own text, such as file names, which holds no marks whatever it looks like."""

    def sparing(self, typed: Iterable[object]) -> Self:
        """Leave alone what the user typed, and the names of the files that it points to."""
        paths = [Path(str(text)) for text in typed]
        folders = filter(os.path.isdir, paths)
        paths += [file for folder in list(folders) for file in folder.glob("*")]
        own = {text for path in paths for text in (str(path), path.name, path.stem) if "`" in text}
        return replace(self, verbatim=tuple(sorted(own, key=len, reverse=True)))

    def text(self, message: str) -> str:
        return " ".join(sentence for sentence, _ in self.sentences(message))

    def sentences(self, message: str) -> list[Sentence]:
        """Each sentence in this interface's words. A message is never dropped whole."""
        every = list(self._split(message)) if "`" in message else [(message, [])]
        return [x for x in every if self.lacking.isdisjoint(dict(x[1]))] or every

    def record(self, record: Record) -> Record:
        """A copy of a result with all its prose reworded, and that of the results within it."""
        return self._reworded(record, is_prose=False)

    def _split(self, message: str) -> Iterator[Sentence]:
        tokens = "|".join([*map(re.escape, self.verbatim), _QUOTED, _MARK, _SENTENCE_END])
        text, position = "", 0
        marks: list[tuple[str, str | None]] = []
        for token in re.finditer(tokens, message):
            text += message[position : token.start()]
            position = token.end()
            if token["end"]:
                yield text, marks
                text, marks = "", []
            elif token["name"] in self.words or token["name"] in self.lacking:
                marks.append((token["name"], token["value"]))
                text += self._word(token)
            else:
                text += token[0]
        yield text + message[position:], marks

    def _word(self, mark: re.Match[str]) -> str:
        verb = {"Pass ": self.imperative.title(), "pass ": self.imperative}.get(mark["verb"])
        if mark["inner"] in self.words:
            word = self.alone.format(self.words[mark["inner"]])
        elif mark["name"] in self.words:
            word = self.with_value.format(self.words[mark["name"]], self.quote(mark["value"]))
        else:
            word = mark["inner"]
        return f"{verb} {word}" if verb else word

    def _reworded(self, value: Any, is_prose: bool) -> Any:
        if isinstance(value, str):
            return self.text(value) if is_prose else value
        if type(value) in (tuple, list):
            return type(value)(self._reworded(each, is_prose) for each in value)
        if type(value) is dict:
            return {key: self._reworded(each, is_prose) for key, each in value.items()}
        if not is_dataclass(value) or _PROSE_FIELDS.isdisjoint(x.name for x in fields(value)):
            return value
        # A copy, since `replace` would check and convert the record's arrays again.
        worded = copy.copy(value)
        for name in (x.name for x in fields(value)):
            new = self._reworded(getattr(value, name), name in _PROSE_FIELDS)
            object.__setattr__(worded, name, new)
        return worded
