"""Prints results as words, tables, CSV or JSON. Recorded text never acts as a control code, markup or formula."""

import csv
import json
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple, TextIO, cast

from rich.console import Console, ConsoleRenderable
from rich.text import Text

from ..events.system.errors import LedgerError
from ..events.system.home import find_home
from ..events.system.keys import short_form
from ..events.system.paths import RecordedPath
from ..events.system.text import Json, clipped

# Control codes, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
STYLES = {"ok": "green", "allowed": "green", "failed": "red", "denied": "bold red", "unknown": "yellow"}
_PIPE_WIDTH = 400
_ROOM_TO_READ = 30
_NARROWEST = 8


class Column(NamedTuple):
    title: str
    value: str | Callable[[Json], object]
    """A key of the row, or a function of it. What Rich can draw is shown as it is."""
    wide: bool = False
    """True if it shares the width that the other columns leave, and is cut to fit."""
    number: bool = False
    yields: bool = False
    """True if it is cut where the other columns would not fit otherwise."""


PROJECT_COLUMN = Column("Project", lambda row: row["project_name"] or "(none)", yields=True)
"""This column needs rows that have been through `with_project_names`."""


def plain(text: object, *, one_line: bool = False) -> str:
    """Returns the text with control characters escaped, so that it is safe to print."""
    words = "" if text is None else str(text).replace("\r\n", "\n")
    words = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], words)
    return " ".join(words.split()) if one_line else words


def console(*, errors: bool = False) -> Console:
    width = None if (sys.stderr if errors else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=errors, markup=False, emoji=False, highlight=False, width=width)


def say(text: object = "", style: str = "") -> None:
    console().print(Text(plain(text), style), soft_wrap=True)


def say_wrapped(text: str, style: str = "", *, indent: str = "", label: str = "", lines: int = 3) -> None:
    """Prints text wrapped to the terminal, and cut after `lines`. Later lines begin below the end of `label`."""
    screen, margin = console(), len(indent + label)
    width = max(20, screen.width - margin)
    words = Text(plain(text, one_line=True), style)
    folded = [words] if words.cell_len <= width else list(words.wrap(screen, width))
    if len(folded) > lines:
        folded[lines - 1].truncate(width - 1)
        folded[lines - 1].append("…")
    for number, line in enumerate(folded[:lines]):
        line.rstrip()
        screen.print(Text.assemble((" " * margin if number else indent + label, "bold"), line), soft_wrap=True)


def note(text: str) -> None:
    """Prints a remark on stderr, where a script that reads the result does not see it."""
    print(plain(text), file=sys.stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def print_result(document: object, words: str, *, as_json: bool) -> None:
    """Prints a command's result, as JSON for a script or in words for a person."""
    print_json(document) if as_json else say(words)


def print_rows(rows: Sequence[Json], columns: Sequence[Column], *, as_json: bool, empty: str) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        say(empty)
    else:
        console().print(make_table(rows, columns), soft_wrap=True)


def make_table(rows: Sequence[Json], columns: Sequence[Column]) -> Text:
    """Lays the rows out for the screen. Rich's own tables take as long to draw as a query takes to answer."""
    screen, wide = console(), [column for column in columns if column.wide]
    cells = {column: _column_of(rows, column, _PIPE_WIDTH) for column in columns if not column.wide}
    widths = {column: max(cell.cell_len for cell in cells[column]) for column in cells}
    room = screen.width - sum(widths.values()) - 2 * len(columns)
    if room < _ROOM_TO_READ * len(wide):
        return _stacked(rows, columns, cells, widths)
    for column in wide:
        share = room // (len(columns) - len(widths))
        cells[column] = _column_of(rows, column, share)
        widths[column] = min(share, max(cell.cell_len for cell in cells[column]))
        room -= widths[column]
    lines = _aligned(columns, cells, widths)
    if sys.stdout.isatty():
        lines.insert(1, Text("─" * (sum(widths.values()) + 2 * (len(columns) - 1))))
    return Text("\n").join(lines)


def _stacked(
    rows: Sequence[Json], columns: Sequence[Column], cells: dict[Column, list[Text]], widths: dict[Column, int]
) -> Text:
    """For a narrow terminal, gives each wide column a line of its own. `cells` and `widths` are of the others."""
    screen = console()
    for column in cells:
        excess = sum(widths.values()) + 2 * (len(cells) - 1) - screen.width
        if column.yields and excess > 0:
            widths[column] = min(widths[column], max(_NARROWEST, widths[column] - excess))
    lines: list[Text] = []
    for row, line in zip([None, *rows], _aligned(list(cells), cells, widths), strict=True):
        figures = list(line.wrap(screen, screen.width))
        wide = (_cell_of(row, column, screen.width - 4) for column in columns if row and column.wide)
        apart = [cell for cell in wide if cell.plain]
        if columns[0].wide:  # it names the row, and below it would read as the next row's heading
            lines += [*apart, *figures]
        else:
            lines += [*figures, *(Text.assemble("    ", cell, style="dim" * bool(n)) for n, cell in enumerate(apart))]
    for line in lines:
        line.truncate(screen.width, overflow="ellipsis")
    return Text("\n").join(lines)


def _aligned(columns: Sequence[Column], cells: dict[Column, list[Text]], widths: dict[Column, int]) -> list[Text]:
    lines = []
    for row in zip(*(cells[column] for column in columns), strict=True):
        line = Text()
        for column, cell in zip(columns, row, strict=True):
            if (spare := widths[column] - cell.cell_len) < 0:
                cell.truncate(widths[column], overflow="ellipsis", pad=True)
            before, after = (" " * spare, "  ") if column.number else ("", " " * spare + "  ")
            line.append(before).append_text(cell).append(after)
        line.rstrip()
        lines.append(line)
    return lines


def _column_of(rows: Sequence[Json], column: Column, width: int) -> list[Text]:
    return [Text(column.title, "bold"), *(_cell_of(row, column, width) for row in rows)]


def _cell_of(row: Json, column: Column, width: int) -> Text:
    value = row.get(column.value) if isinstance(column.value, str) else column.value(row)
    if isinstance(value, Text):
        return value
    if hasattr(value, "__rich_console__"):  # It fits itself to the width.
        screen = console()
        drawn = screen.render(cast(ConsoleRenderable, value), screen.options.update_width(width))
        return Text("".join(part.text for part in drawn).rstrip("\n"))
    words = (
        f"{value:,}"
        if column.number and isinstance(value, int)
        else plain(str(value)[:1000] if value is not None else "", one_line=True)
    )
    most = 120 if column.wide else 48
    return Text(clipped(words, most), "" if column.wide else STYLES.get(words, ""))


def write_csv(rows: Sequence[Json], file: TextIO, header: Sequence[str] = ()) -> None:
    names = list(dict.fromkeys([*header, *(name for row in rows for name in row)]))
    writer = csv.writer(file)
    writer.writerow(names)
    writer.writerows([_csv_cell(row.get(name)) for name in names] for row in rows)


def _csv_cell(value: Any) -> object:
    if value is None or isinstance(value, int | float):
        return value
    words = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    runs = words.startswith(("\t", "\r", "\n")) or words.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{plain(words)}" if runs else plain(words)


def local_time(iso: str | None, layout: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromisoformat(iso).astimezone().strftime(layout) if iso else ""


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds < 1000:
        return f"{milliseconds:.0f}ms"
    seconds = milliseconds / 1000
    return (
        f"{seconds:.1f}s" if seconds < 120 else f"{seconds / 60:.0f}m" if seconds < 7200 else f"{seconds / 3600:.1f}h"
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def dollars(row: Json, if_partly_priced: str = " + unpriced") -> str:
    """Returns the cost of a row of `usage` in words, such as `$1.20 + unpriced`."""
    if row["cost"] is None:
        return "unpriced"
    more = if_partly_priced if "unpriced" in (row["cost_source"] or "") else ""
    return f"{'≥' * row['cost_lower_bound']}${row['cost']:,.2f}{more}"


def short_id(row: Json) -> str:
    return short_form(str(row.get("session_id") or ""))


def owner(row: Json) -> str:
    """Returns whose work the row is. Of a transcript that was imported, only the importer is known."""
    is_unknown = row.get("user") and row.get("actor", "") is None
    return f"unknown (imported by {recorder(row)})" if is_unknown else recorder(row)


def recorder(row: Json) -> str:
    """Returns who recorded the row. A server's login comes first, since the writer only claims the rest."""
    claimed = "@".join(filter(None, (row.get("user"), row.get("machine"))))
    return claimed if row.get("login") in (None, row.get("user")) else f"{row['login']} as {claimed}"


def owner_column(rows: Iterable[Json], db: str | None) -> list[Column]:
    """Returns the column that says whose each row is, or no column if all are the reader's own."""
    return [Column("Whose", owner, yields=True)] if db or len(set(map(recorder, rows))) > 1 else []


def project_name(row: Json, others: Iterable[str] = ()) -> str:
    """Returns the shortest end of the project's path that has three characters and differs from `others`."""
    project = str(row.get("project") or "").rstrip("/")
    parts = RecordedPath(project).text.split("/")
    for count in range(1, len(parts)):
        name = "/".join(parts[-count:])
        shared = any(other != project and RecordedPath(other).ends_with(name) for other in others)
        if len(name) > 2 and not (count > 1 and name.startswith(".")) and not shared:
            return name
    return project


def with_project_names(rows: Sequence[Json]) -> list[Json]:
    projects = {str(row.get("project") or "").rstrip("/") for row in rows}
    names = {project: project_name({"project": project}, projects) for project in projects}
    return [{**row, "project_name": names[str(row.get("project") or "").rstrip("/")]} for row in rows]


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `report(done, total)`. The bar is drawn on a terminal, for work that takes several reports."""
    bar = None

    def report(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and sys.stderr.isatty():
            from rich.progress import Progress

            bar = Progress(console=console(errors=True), transient=True, redirect_stdout=False)
            bar.add_task(description)
            bar.start()
        if bar:
            bar.update(bar.task_ids[0], completed=done, total=total)

    try:
        yield report
    finally:
        if bar:
            bar.stop()


def explain(error: BaseException) -> str:
    """Returns a one-line message for the error, with what the user can do about it."""
    cause = getattr(error, "orig", None) or error
    if isinstance(cause, LedgerError):
        return str(cause)
    if isinstance(cause, OSError):
        place = f"{cause.filename}: " if cause.filename else ""
        return f"{place}{cause.strerror or cause}. Check the path, its permissions and the free disk space."
    if isinstance(cause, sqlite3.Error):
        return f"The ledger in {find_home().folder} cannot be used: {cause}. `hookledger doctor` says what to do."
    return f"Unexpected {type(cause).__name__}: {cause}. Set HOOKLEDGER_DEBUG=1 for a traceback to report."
