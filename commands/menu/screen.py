"""Recognises Claude Code's question menu in the text of a terminal."""

import re
from typing import NamedTuple

_OPTION = re.compile(r" {0,4}(?P<cursor>[❯>↑↓] +)?(?P<number>\d)\. (?P<box>\[.\] )?(?P<label>.*)")  # noqa: RUF001
_BUTTON = re.compile(r" {0,2}(?P<cursor>[❯>])? +(?:Submit|Next)")  # noqa: RUF001
_HEADER = re.compile(r" {0,2}(?:Ask\b|[←☐☒])")
_QUESTION_KEYS = re.compile("enter to (?:select|submit|confirm)|space to toggle")
_OTHER_DIALOG = re.compile(r"(?m)^ {0,3}[❯>] +\d\. ")  # noqa: RUF001
_FREE_TEXT, _CHAT, _SEND = "Type something", "Chat about this", "Submit answers"
_FOOTER_LINES = 3


class Menu(NamedTuple):
    question: str
    labels: tuple[str, ...]
    """The options, which are numbered from 1. Except on the review page, the last is the row for a free answer."""
    cursor: int
    """The number of the selected row. It is one past the last on the Submit or Next button, and 0 if out of sight."""
    ticked: tuple[int, ...]
    multi_select: bool

    @property
    def is_review(self) -> bool:
        """True on the page that follows the last of several questions, and offers to send the answers."""
        return self.labels == (_SEND, "Cancel")

    @property
    def is_typing(self) -> bool:
        """True if a digit would be taken as text."""
        return not self.is_review and self.cursor >= len(self.labels)

    @property
    def has_draft(self) -> bool:
        return not self.is_review and not self.labels[-1].startswith(_FREE_TEXT)


def _lines(screen: str) -> list[str]:
    return [line.rstrip() for line in screen.replace("\xa0", " ").split("\n") if line.strip()]


def _is_rule(line: str) -> bool:
    # Text that a dialog quotes is always indented, so a quoted command cannot pass for a horizontal rule.
    return line.startswith("─" * 10)


def _footer(lines: list[str]) -> str:
    """Returns the key hints under the menu as one line, since a narrow pane wraps them."""
    tail = lines[-_FOOTER_LINES:]
    start = next((index + 1 for index in reversed(range(len(tail))) if _OPTION.fullmatch(tail[index])), 0)
    return " ".join(" ".join(tail[start:]).lower().split())


def shows_dialog(screen: str) -> bool:
    """True if the screen shows any dialog in which Enter would agree to something."""
    lines = _lines(screen)
    rules = [index for index, line in enumerate(lines) if _is_rule(line)]
    below = lines[rules[-1] :] if rules else lines
    return "esc to cancel" in _footer(below) or bool(_OTHER_DIALOG.search("\n".join(below)))


def read_menu(screen: str) -> Menu | None:
    """Returns the question that is waiting at the bottom of the screen, or None if there is any doubt."""
    lines = _lines(screen)
    footer = _footer(lines)
    if not footer.endswith("esc to cancel") or not _QUESTION_KEYS.search(footer) or "to amend" in footer:
        return None
    rules = [index for index, line in enumerate(lines) if _is_rule(line)]
    if rules and any(_CHAT in line for line in lines[rules[-1] + 1 :][:1]):  # some versions have a row below the menu
        lines = lines[: rules.pop()]
    body = lines[rules[-1] + 1 :] if rules else lines
    menu = _parse(body)
    if menu is None:
        return None
    # In a small pane the top of the menu scrolls away, and then the menu is known by its last row.
    return menu if (_HEADER.match(body[0]) if rules else menu.is_review or not menu.has_draft) else None


def _parse(body: list[str]) -> Menu | None:
    rows = [(index, found) for index, line in enumerate(body) if (found := _OPTION.fullmatch(line))]
    # The question may hold a numbered list of its own.
    first = max((place for place, (_, found) in enumerate(rows) if found["number"] == "1"), default=len(rows))
    rows = rows[first:]
    if len(rows) < 2 or [int(found["number"]) for _, found in rows] != list(range(1, len(rows) + 1)):
        return None
    multi_select = bool(rows[-1][1]["box"])
    marked = [int(found["number"]) for _, found in rows if (found["cursor"] or " ")[0] in "❯>"]  # noqa: RUF001
    if any((button := _BUTTON.fullmatch(line)) and button["cursor"] for line in body[rows[-1][0] :]):
        marked = [len(rows) + 1]
    return Menu(
        " ".join(line.strip() for line in body[1 : rows[0][0]]),
        tuple(found["label"] for _, found in rows),
        marked[0] if marked else 0,
        tuple(int(found["number"]) for _, found in rows if multi_select and found["box"] != "[ ] "),
        multi_select,
    )
