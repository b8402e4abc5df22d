"""Checks whether a command such as `git reset --hard` would really lose work. If not, the user need not be asked."""

from collections.abc import Callable
from functools import partial

from .....events.shell.options import Options
from ...model import Session
from ...paths.comparing import has_glob, portable, shown
from ...paths.repository import MOST_CHANGES, changed_files, git, has_unsaved_work, is_on_another_branch
from ..trace import join
from .run import Run

_LEAVE_THE_WORK_AS_IT_IS = ("status", "diff", "log", "show", "fetch", "rev-parse", "checkout", "restore", "worktree")


def excuse_for(run: Run, leading: Options) -> Callable[[Session], bool] | None:
    """Returns a test of whether the command loses nothing. The test may raise `repository.Unknown`.

    It sees the repository as it is before the call, so there is no test if an earlier command may change that.
    """
    words, folder, earlier = leading.operands, run.scope.cwd, run.trace.commands[:-1]
    is_plain = folder.startswith("/") and len(run.scope.folders) == 1 and not has_glob(folder)
    is_plain = is_plain and set(leading.given) <= {"C"} and shown(run.line + folder) == run.line + folder
    if (
        not is_plain
        or any(name.startswith("GIT_") for name in run.scope.variables)
        or any(command[0] == "find" for command in earlier)
    ):
        return None
    allowed = (*_LEAVE_THE_WORK_AS_IT_IS, *(("switch", "pull") if words[0] == "branch" else ("reset", "clean")))
    actions = (Options(command[1:], "C c", leading=True).operands[:1] for command in earlier if command[0] == "git")
    has_changed_files = any(access.operation in ("write", "delete") for access in run.trace.accesses)
    has_reset_elsewhere = any("reset" in command and command[-1] not in ("--hard", "HEAD") for command in earlier)
    if any(action not in allowed for found in actions for action in found) or has_reset_elsewhere:
        return None
    return None if words[0] == "clean" and has_changed_files else partial(_loses_nothing, folder, words)


def _loses_nothing(folder: str, words: list[str], session: Session) -> bool:
    action, *arguments = words
    options = Options(arguments, "s source e exclude")
    operands = options.operands
    if action == "branch":
        names = operands if options.has("D d delete") and not options.has("r remotes") else []
        return bool(names) and all(is_on_another_branch(folder, name, names) for name in names)
    if action == "worktree":
        return len(operands) == 2 and not has_unsaved_work(join(folder, operands[1]))
    if action == "clean" and not options.has("e exclude"):
        # Its own words are not passed on, since one of them could undo `--dry-run`.
        flags = [f"-{letter}" for letter in "dxX" if letter in options.given]
        return not git(folder, "clean", "--dry-run", "-ff", *flags, "--", *operands)
    if action == "reset":
        return operands in ([], ["HEAD"]) and _are_only_tidied(folder, [], session)
    if action in ("checkout", "restore") and not options.has("f force b B s source"):
        paths = operands[1:] if operands[:1] == ["HEAD"] else operands
        git(folder, "ls-files", "--error-unmatch", "--", *paths)  # which fails for a branch's name
        return _are_only_tidied(folder, paths, session)
    return False


def _are_only_tidied(folder: str, paths: list[str], session: Session) -> bool:
    root = portable(git(folder, "rev-parse", "--show-toplevel", "HEAD").partition("\n")[0])
    changed = changed_files(folder, *paths)
    if any(not entry.startswith("H") for entry in git(folder, "ls-files", "-v", "--", *paths or [":/"]).splitlines()):
        return False  # git was told not to look at some
    return len(changed) <= MOST_CHANGES and all(session.only_tidied(f"{root}/{path}") for path in changed)
