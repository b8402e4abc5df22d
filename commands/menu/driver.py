"""Answers Claude Code's question menu by sending keys to its tmux pane. Each action returns a line for the user.

A key that misses the question lands in whatever comes next, often a permission dialog. So the screen is read
before every key, and no key is sent until the last one has shown its effect.
"""

import re
import time
from collections.abc import Callable, Sequence

from ...events.system.errors import LedgerError, UsageError
from .pane import Pane
from .screen import Menu, read_menu, shows_dialog

SNAPSHOT_LINES = 180
LONGEST_TEXT = 4000
_APPEAR_SECONDS = 2.0
_REACT_SECONDS = 10.0
_SETTLE_SECONDS = 0.3
_CLEAR_SECONDS = 1.0
_MOST_MOVES = 60


def choose(pane: Pane, numbers: Sequence[int]) -> str:
    """Picks an option. In a multi-select question it ticks or unticks each."""
    menu = _await_menu(pane)
    if wrong := [number for number in numbers if not 1 <= number <= len(menu.labels)]:
        raise LedgerError(f"The menu has options 1 to {len(menu.labels)}, not {wrong[0]}. No key was sent.")
    if len(numbers) > 1 and not menu.multi_select:
        raise LedgerError("This question takes one answer. No key was sent.")
    for number in numbers:
        if number == len(menu.labels) and not menu.is_review:
            _move_to(pane, menu, number)
            return "That is the row for your own answer: give it with `type`."
        if _same_menu(pane, menu).is_typing:
            _move_to(pane, menu, len(menu.labels) - 1)
        _press(pane, menu, str(number))
    return _what_next(pane, "" if menu.multi_select else f"Chose {numbers[0]}. {menu.labels[numbers[0] - 1]}.")


def type_answer(pane: Pane, words: str) -> str:
    """Gives a free answer. In a multi-select question it is added to those ticked."""
    _check_text(words)
    menu = _await_menu(pane)
    if menu.is_review:
        raise LedgerError("Every question has had its turn; `submit` sends the answers. No key was sent.")
    _move_to(pane, menu, len(menu.labels))
    if _same_menu(pane, menu).has_draft:
        pane.press("C-e")
        for _ in range(_MOST_MOVES):
            if not _same_menu(pane, menu).has_draft:
                break
            _press(pane, menu, "C-u")
    _act(pane, menu, lambda: pane.paste(words))
    if menu.multi_select:
        return _what_next(pane, "")
    _press(pane, menu, "Enter")
    return _what_next(pane, "Answered.")


def submit(pane: Pane) -> str:
    """Confirms a multi-select question, and sends the answers once no question is left."""
    menu = _await_menu(pane)
    if menu.multi_select:
        _move_to(pane, menu, len(menu.labels) + 1)
        _press(pane, menu, "Enter")
        following = read_menu(pane.screen())
        if following is None or not following.is_review:
            return _what_next(pane, "Submitted.")
        menu = following
    if not menu.is_review:
        raise LedgerError("This question has no answer yet: use `choose` or `type`. No key was sent.")
    _press(pane, menu, "1")
    return _what_next(pane, "Submitted.")


def enter(pane: Pane, *, force: bool = False) -> str:
    screen = pane.screen()
    if not force and shows_dialog(screen) and not read_menu(screen):
        raise LedgerError("Enter would approve a dialog that is not a question. See `snapshot`, then add --force.")
    return _press_without_menu(pane, "Enter")


def escape(pane: Pane) -> str:
    return _press_without_menu(pane, "Escape")


def clear_then(pane: Pane, command: str) -> str:
    """Dismisses any dialog, starts a fresh conversation, and gives it `command`."""
    _check_text(command)
    if shows_dialog(pane.screen()):
        pane.press("Escape")
        pane.wait_until(lambda screen: not shows_dialog(screen), _REACT_SECONDS)
        time.sleep(_SETTLE_SECONDS)
    _send_line(pane, "/clear")
    time.sleep(_CLEAR_SECONDS)
    _send_line(pane, command)
    return "Sent /clear and the command."


def snapshot(pane: Pane) -> str:
    return "\n".join(pane.screen(SNAPSHOT_LINES).rstrip().split("\n")[-SNAPSHOT_LINES:])


def _check_text(words: str) -> None:
    if not words.strip() or len(words) > LONGEST_TEXT:
        raise UsageError(f"The text must have from 1 to {LONGEST_TEXT:,} characters.")
    if re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", words):
        raise UsageError("The text holds a control character, which the terminal would take for a key.")


def _await_menu(pane: Pane) -> Menu:
    # A wake message can outrun the drawing of its menu.
    pane.wait_until(shows_dialog, _APPEAR_SECONDS)
    if menu := read_menu(pane.screen()):
        return menu
    raise LedgerError("No question is on screen, so no key was sent. It may have been answered: see `snapshot`.")


def _same_menu(pane: Pane, menu: Menu) -> Menu:
    """Reads the menu again, and raises if the screen no longer shows the same question."""
    shown = read_menu(pane.screen())
    if shown is None or shown.labels[:-1] != menu.labels[:-1]:
        raise LedgerError("The question left the screen, so no more keys were sent. See `snapshot`.")
    return shown


def _press(pane: Pane, menu: Menu, key: str) -> None:
    _act(pane, menu, lambda: pane.press(key))


def _act(pane: Pane, menu: Menu, action: Callable[[], None]) -> None:
    before = _same_menu(pane, menu)
    action()
    if not pane.wait_until(lambda screen: read_menu(screen) != before, _REACT_SECONDS):
        raise LedgerError("The menu did not react to a key, which was not repeated. See `snapshot`.")
    _settle(pane)


def _settle(pane: Pane) -> None:
    """Waits until the menu stops changing, since the screen may be only half drawn."""
    for _ in range(5):
        before = read_menu(pane.screen())
        time.sleep(_SETTLE_SECONDS / 3)
        if read_menu(pane.screen()) == before:
            return


def _move_to(pane: Pane, menu: Menu, row: int) -> None:
    for _ in range(_MOST_MOVES):
        cursor = _same_menu(pane, menu).cursor
        if cursor == row:
            return
        _press(pane, menu, "Down" if cursor < row else "Up")
    raise LedgerError("The menu's cursor could not be placed. See `snapshot`.")


def _press_without_menu(pane: Pane, key: str) -> str:
    before = pane.screen()
    pane.press(key)
    pane.wait_until(lambda screen: screen != before, _APPEAR_SECONDS)
    _settle(pane)
    return _what_next(pane, f"Pressed {key}.")


def _send_line(pane: Pane, line: str) -> None:
    for send, what in ((Pane.press, "C-u"), (Pane.paste, line), (Pane.press, "Enter")):
        if shows_dialog(pane.screen()):
            raise LedgerError("A dialog is in the way, so no more keys were sent. See `snapshot`.")
        before = pane.screen()
        send(pane, what)
        if what != "C-u":  # which changes nothing on an empty line
            # A busy client would read the paste and the Enter as one piece of input.
            pane.wait_until(before.__ne__, _REACT_SECONDS)
        time.sleep(_SETTLE_SECONDS)


def _what_next(pane: Pane, done: str) -> str:
    menu = read_menu(pane.screen())
    if menu is None:
        return done
    if menu.is_review:
        todo = "That was the last question: `submit` sends the answers."
    elif menu.multi_select and menu.ticked:
        todo = f"Ticked: {', '.join(menu.labels[number - 1] for number in menu.ticked)}. `submit` confirms them."
    else:
        todo = f"Now asking: {menu.question}"
    return f"{done} {todo}".strip()
