"""Finds the project, worktree and branch that a folder belongs to. It reads git's files, and never runs git."""

import os
import re

from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.paths import RecordedPath
from ..system.text import Json
from .fields import text, without_empty

_HOST_WORKTREES = "/.claude/worktrees/"
# Matches APP/.worktrees/NAME, APP/.TOOL/worktrees/NAME, APP.worktrees/NAME and APP-worktrees/NAME.
_WORKTREE_PLACES = (
    r"(.*?[^/\\])(?:[/\\]\.(?:worktrees?|trees|[\w-]+[/\\]worktrees)|(?<![/\\]git)[._-]worktrees)[/\\][^/\\]"
)
_HOME_FOLDERS = r"/root|(?:\w:)?[/\\](?:home|Users)[/\\][^/\\]+"
"""A home folder is never the repository, since tools keep the worktrees of many repositories under it."""


def describe_place(start: str, cwd: str) -> dict[str, str]:
    """Describes the project of the `start` folder. Worktree and branch are those of `cwd`, if it is in the project."""
    git = _removed_worktree(start) or read_git(start)
    if cwd != start:
        here = read_git(cwd)
        if here.get("git_root") == git.get("git_root"):
            git = here
    return {"start": start, **git} if start else {}


def describe_past_place(start: str) -> dict[str, str]:
    """Describes the project of an imported session. The branch is left out, since it may have changed since then."""
    return {name: value for name, value in describe_place(start, start).items() if name != "branch"}


def _removed_worktree(folder: str) -> dict[str, str]:
    """Describes a worktree in REPOSITORY/.claude/worktrees that Claude Code removed when its session ended."""
    if _HOST_WORKTREES not in folder:
        return {}
    parent, _, inside = folder.rpartition(_HOST_WORKTREES)
    worktree = parent + _HOST_WORKTREES + inside.partition("/")[0]
    root = folder.partition(_HOST_WORKTREES)[0]
    if not root or os.path.exists(os.path.join(worktree, ".git")):
        return {}
    main = {name: value for name, value in read_git(root).items() if name != "branch"}
    return {"git_root": root, **main, "worktree": worktree}


def recorded_project(context: Json, cwd: str = "") -> str:
    """Returns the project as it was recorded, with no inference. The gate and the log's index columns use this."""
    project: str = context.get("git_root") or context.get("start") or cwd
    return project


def project_of(context: Json, cwd: str = "") -> str:
    """Returns the project. If no git root was recorded, a worktree's repository is inferred from its path."""
    project = recorded_project(context, cwd)
    return project if context.get("git_root") else repository_of(text(project))


def repository_of(folder: str) -> str:
    """Infers the repository of a deleted worktree from its path: `/app/.worktrees/fix` gives `/app`."""
    if "tree" not in folder:
        return folder
    found = re.match(_WORKTREE_PLACES, folder[:4096])
    return found[1] if found and not is_home_folder(found[1]) else folder


def is_home_folder(folder: str) -> bool:
    return re.fullmatch(_HOME_FOLDERS, folder) is not None


def path_within(path: str, roots: tuple[str, ...], branch: str = "") -> str:
    """Returns the path relative to the first root that holds it, and to any worktree there, or else unchanged."""
    inside = next(filter(None, (RecordedPath(root).relative(path) for root in roots)), None)
    if inside is None:
        return RecordedPath(path).text
    found = re.match(_WORKTREE_PLACES, f"./{inside[:4096]}") if "tree" in inside else None
    if not found or len(found[1]) > 1:
        return inside
    # The path is in a worktree inside the root. A worktree named after its branch may be several folders deep.
    parts = inside[found.end() - 3 :].split("/")
    depth = branch.count("/") + 1 if branch.startswith(f"{parts[0]}/") else 1
    return "/".join(parts[depth:] or parts)


def project_at(folder: str) -> str:
    return project_of(describe_place(folder, folder))


def read_git(folder: str) -> dict[str, str]:
    """Returns a folder's `git_root` (of the main checkout), `worktree`, `branch`, `remote` and `checkout`, if known."""
    if "\0" in folder or len(folder) > 4096 or not os.path.isabs(folder):
        return {}
    try:
        worktree = os.path.realpath(folder)
    except ValueError:
        return {}
    while not (git_folder := _git_folder(worktree)):
        if worktree == (worktree := os.path.dirname(worktree)):
            return {}
    shared = _read_text(git_folder, "commondir").strip()
    common = os.path.normpath(os.path.join(git_folder, shared))
    root = worktree
    if shared:
        root = os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common
    head = _read_text(git_folder, "HEAD").strip()
    found = {
        "git_root": root,
        "worktree": worktree,
        "branch": head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "",
        "remote": _remote_url(_read_text(common, "config")),
        "checkout": _checkout_mark(common),
    }
    return without_empty(found)


def _checkout_mark(git_folder: str) -> str:
    """Returns the time and inode of a file that git writes only when it makes a repository. A rename keeps both."""
    try:
        found = os.stat(os.path.join(git_folder, "description"))
    except (OSError, ValueError):
        return ""
    return f"{found.st_mtime_ns:x}-{found.st_ino:x}"


def _git_folder(folder: str) -> str:
    marker = os.path.join(folder, ".git")
    if os.path.isdir(marker):
        return marker
    pointer = _read_text(folder, ".git").strip()
    return os.path.join(folder, pointer[7:].strip()) if pointer.startswith("gitdir:") else ""


def _read_text(folder: str, name: str) -> str:
    try:
        return read_bytes(os.path.join(folder, name)).decode("utf-8", "replace")
    except (OSError, ValueError, FileError):
        return ""


def _remote_url(config: str) -> str:
    """Returns the URL of `origin`, or else of the first remote, without any credentials."""
    urls: dict[str, str] = {}
    section = ""
    for line in config.splitlines():
        name, _, value = line.strip().partition("=")
        if name.startswith("["):
            section = name
        elif section.startswith("[remote ") and name.strip().lower() == "url":
            urls.setdefault(section, value.strip().strip('"'))
    return without_credentials(urls.get('[remote "origin"]') or next(iter(urls.values()), ""))


def without_credentials(url: str) -> str:
    scheme, separator, rest = url.rpartition("://")
    return scheme + separator + rest.rpartition("@")[2].partition("?")[0]


def user_folder(name: str, variable: str = "") -> str:
    """Returns a host's own folder, which is `~/NAME` unless the environment variable names another."""
    return os.path.expanduser(os.environ.get(variable) or f"~/{name}")
