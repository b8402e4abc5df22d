"""Finds the secrets in a table's column with a heading such as `password`: in CSV, query output or an SQL `INSERT`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from .budget import spend
from .names import Kind, Name, kind_of
from .values import LINE_NUMBER, Span, is_hash_or_uuid, is_no_secret, stands_out

_LONGEST_HEADING = 1000
_HEADING = r"""["'`*]{0,2}[\w #./()-]{0,40}["'`*]{0,2}"""
_IN_NO_HEADING = frozenset("={}[]<>:$&!?@%\\")
_RULE = r"[\s|+:=─━│┼├┤╞╡═╪-]*"
_SQL_COLUMNS = r"(?i)(?:INTO|COPY) [\w.\"`\[\]]{1,80} ?\(([^()]{1,1000})\)\s{0,40}(VALUES|FROM stdin;)"
_SQL_VALUE = r"""\s*+(?:[NE]?'((?:[^'\\]|\\.|'')*+)'|"([^"]*+)"|((?:[^,()']|\([^()]{0,200}\))*+))[^,()]{0,40}([,)])"""
Cells = Callable[[str], list[Span]]


def column_values(text: str, lower: bytes, names: Iterable[Name]) -> Iterator[Span]:
    """Yields the secrets in the columns that these names head. The names must be in the order of the text."""
    done = 0
    for name in names:
        if name.start < done or not _is_set_off(text, name):
            continue
        floor = max(0, name.start - _LONGEST_HEADING)
        start, end = text.rfind("\n", floor, name.start) + 1 or floor, _line_end(text, name.end)
        statement = None
        if (opening := text.rfind("(", floor, name.start)) >= 0:
            first, last = max(0, opening - 90), name.end + _LONGEST_HEADING
            if _may_be_sql(lower[first:last]):
                spend(100)
                statement = re.compile(_SQL_COLUMNS).search(text, first, last)
        if statement and statement.start() < name.start < statement.end():
            kinds = [kind_of(column.strip()) for column in statement[1].split(",")]
            if statement[2].upper() == "VALUES":
                rows, done = _inserted_rows(text, statement.end())
            else:
                rows, done = _rows(text, _line_end(text, statement.end()), partial(_separated, "\t"), len(kinds))
        elif end - start < _LONGEST_HEADING and (heading := _heading(text[start:end])):
            cells, kinds = heading
            rows, done = _rows(text, end, cells, len(kinds))
        else:
            done = end if end - start < _LONGEST_HEADING else name.end + _LONGEST_HEADING // 10
            continue
        spend(len(rows) * len(kinds))
        for column, kind in enumerate(kinds):
            yield from _secrets_among(text, [row[column] for row in rows if column < len(row)], kind) if kind else ()


def _may_be_sql(lower: bytes) -> bool:
    return (b"nto " in lower or b"copy " in lower) and (b"value" in lower or b"from " in lower)


def _is_set_off(text: str, name: Name) -> bool:
    """True if the name ends a cell: a separator, a wide gap or the end of the line follows it."""
    before, after = text[max(0, name.start - 24) : name.start], text[name.end : name.end + 3].lstrip("\"'`*")
    if after.startswith((",", ";", "\t", "|", "│", " |", " │", "  ")):
        return True
    return after.strip(" ")[:1] in ("", "\r", "\n", ")") and not before.endswith((" the ", " a ", "."))


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at, at + 20 * _LONGEST_HEADING)
    return end if end >= 0 else min(len(text), at + 20 * _LONGEST_HEADING)


def _margin(line: str) -> int:
    """Returns the width of the line number, or of a patch's plus sign, with which the line starts."""
    found = re.match(r"(?: {1,6}\d{1,6}\t| {0,6}\d{1,6}→)?(?:\+(?![-=]))?", line)
    return found.end() if found else 0


def _heading(line: str) -> tuple[Cells, list[Kind]] | None:
    """Returns how to split the table's lines and the kind of each column, or None if the line is no heading."""
    if not _IN_NO_HEADING.isdisjoint(line):
        return None
    spend(10 + 2 * len(line))
    numbered = re.match(LINE_NUMBER, line)
    body = line[max(_margin(line), numbered.end() if numbered else 0) :]
    separator = next((mark for mark in "│|\t,;" if mark in body), "")
    cells: Cells = partial(_separated, separator) if separator else _aligned
    titles = [line[start:end] for start, end in cells(line)]
    if not all(re.fullmatch(_HEADING, title) and title.count(" ") < 3 for title in titles):
        return None
    if separator in (",", ";") and (line[_margin(line) :].startswith((" ", "\t")) or not titles[-1]):  # a list in code
        return None
    return cells, [kind_of(title) for title in titles]


def _separated(separator: str, line: str) -> list[Span]:
    cells, at = [], _margin(line)
    cell = re.compile(rf'[ ]*+(?:"((?:[^"]|"")*+)"[ \r]*+(?=[{separator}]|$)|([^{separator}]*))')
    while at <= len(line) and (match := cell.match(line, at)):
        spend(2)
        start = match.start(match.lastindex or 0)
        cells.append((start, start + len(match[match.lastindex or 0].rstrip())))
        at = match.end() + 1
    return cells


def _aligned(line: str) -> list[Span]:
    return [cell.span() for cell in re.compile(r"\S+(?: \S+)*").finditer(line, _margin(line))]


def _rows(text: str, at: int, cells: Cells, width: int) -> tuple[list[list[Span]], int]:
    """Returns the cells of the lines after `at`, for as long as they have `width` cells, and where they end."""
    rows = []
    while text.startswith("\n", at):
        end = _line_end(text, at + 1)
        line = text[at + 1 : end]
        spend(10 + len(line) // 10)
        if not line.strip():
            break
        if not re.compile(_RULE).fullmatch(line, _margin(line)):
            row = cells(line)
            if len(row) != width or (width == 1 and " " in line[slice(*row[0])]):
                break
            rows.append([(at + 1 + start, at + 1 + stop) for start, stop in row])
        elif width == 1 and rows:
            break
        at = end
    return rows, at


def _inserted_rows(text: str, at: int) -> tuple[list[list[Span]], int]:
    rows: list[list[Span]] = []
    while opening := re.compile(r"[\s,]{0,80}\(").match(text, at):
        spend(10)
        rows.append([])
        at = opening.end()
        while value := re.compile(_SQL_VALUE).match(text, at, at + 8000):
            spend(3)
            rows[-1].append(value.span(1 if value[1] is not None else 2) if value[3] is None else (at, at))
            at = value.end()
            if value[4] == ")":
                break
    return rows, at


def _secrets_among(text: str, cells: list[Span], kind: Kind) -> list[Span]:
    """Returns a column's filled cells if enough of them look like secrets, so that the plain ones are blanked too."""
    values = {cell: text[slice(*cell)].strip("`'") for cell in cells}
    telling = [
        cell
        for cell, value in values.items()
        if stands_out(value, kind) and not re.search(r"^[\w.]+[(\[=]|[,;:{(]$|^\$(?:2[aby]|argon2|\d)", value)
    ]
    filled = [cell for cell, value in values.items() if len(value) >= 4 and not is_no_secret(value)]
    if kind == "password" and len(filled) > 1 and all(re.fullmatch(r"[a-z]{7,}", values[cell]) for cell in filled):
        return filled
    if kind == "maybe_secret" and all(is_hash_or_uuid(values[cell]) and "-" in values[cell] for cell in telling):
        return []
    return filled if telling and len(telling) * 3 >= len(filled) else []
