"""Which project, worktree and branch a folder belongs to, read from git's files."""

import os
import re

from ..system.errors import FileError
from ..system.files import read_bytes
from ..system.text import Json
from .fields import text

_HOST_WORKTREES = "/.claude/worktrees/"
# APP/.worktrees/NAME, APP/.TOOL/worktrees/NAME, and beside the repository APP.worktrees/NAME or APP-worktrees/NAME.
_WORKTREE_PLACES = (
    r"(.*?[^/\\])(?:[/\\]\.(?:worktrees?|trees|[\w-]+[/\\]worktrees)|(?<![/\\]git)[._-]worktrees)[/\\][^/\\]"
)
_HOME_FOLDERS = r"/root|(?:\w:)?[/\\](?:home|Users)[/\\][^/\\]+"
"""Tools keep the worktrees of many repositories there."""


def describe_place(start: str, cwd: str) -> dict[str, str]:
    """The project belongs to the start folder. Worktree and branch follow the agent within that project."""
    git = _removed_worktree(start) or read_git(start)
    if cwd != start:
        here = read_git(cwd)
        if here.get("git_root") == git.get("git_root"):
            git = here
    return {"start": start, **git} if start else {}


def describe_past_place(start: str) -> dict[str, str]:
    """For a session that is imported. The folder's branch today says nothing about the branch then."""
    return {name: value for name, value in describe_place(start, start).items() if name != "branch"}


def _removed_worktree(folder: str) -> dict[str, str]:
    """Claude Code makes worktrees in REPOSITORY/.claude/worktrees/NAME, and removes them when their session ends."""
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
    """As it was seen at the time, without inference. The gate and the log's index columns go by this."""
    project: str = context.get("git_root") or context.get("start") or cwd
    return project


def project_of(context: Json, cwd: str = "") -> str:
    project = recorded_project(context, cwd)
    return project if context.get("git_root") else repository_of(text(project))


def repository_of(folder: str) -> str:
    """A worktree that is gone has no files to name its repository, but the usual places for one do."""
    if "tree" not in folder:
        return folder
    found = re.match(_WORKTREE_PLACES, folder[:4096])
    return found[1] if found and not re.fullmatch(_HOME_FOLDERS, found[1]) else folder


def path_within(path: str, roots: tuple[str, ...], branch: str = "") -> str:
    """As any clone or worktree would name it: from the first of `roots` that holds it. Otherwise whole."""
    if (root := next((root for root in roots if root and path.startswith(f"{root}/")), None)) is None:
        return path
    found = re.match(_WORKTREE_PLACES, path[len(root) - 1 : 4096]) if "tree" in path else None
    if not found or len(found[1]) > 1:
        return path[len(root) + 1 :]
    # A worktree inside the root. One that is named after its branch may be several folders deep.
    parts = path[len(root) - 2 + found.end() :].split("/")
    depth = branch.count("/") + 1 if branch.startswith(f"{parts[0]}/") else 1
    return "/".join(parts[depth:] or parts)


def project_at(folder: str) -> str:
    return project_of(describe_place(folder, folder))


def read_git(folder: str) -> dict[str, str]:
    """`git_root` (of the main checkout), `worktree`, `branch` and `remote`, read from files alone."""
    if "\0" in folder or len(folder) > 4096 or not os.path.isabs(folder):
        return {}
    try:
        worktree = os.path.realpath(folder)
    except ValueError:
        return {}
    while not (git_folder := _git_folder(worktree)):
        if worktree == (worktree := os.path.dirname(worktree)):
            return {}
    shared = _text(git_folder, "commondir").strip()
    common = os.path.normpath(os.path.join(git_folder, shared))
    root = worktree
    if shared:
        root = os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common
    head = _text(git_folder, "HEAD").strip()
    found = {
        "git_root": root,
        "worktree": worktree,
        "branch": head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "",
        "remote": _remote(_text(common, "config")),
    }
    return {name: value for name, value in found.items() if value}


def _git_folder(folder: str) -> str:
    marker = os.path.join(folder, ".git")
    if os.path.isdir(marker):
        return marker
    pointer = _text(folder, ".git").strip()
    return os.path.join(folder, pointer[7:].strip()) if pointer.startswith("gitdir:") else ""


def _text(folder: str, name: str) -> str:
    try:
        return read_bytes(os.path.join(folder, name)).decode("utf-8", "replace")
    except (OSError, ValueError, FileError):
        return ""


def _remote(config: str) -> str:
    urls: dict[str, str] = {}
    section = ""
    for line in config.splitlines():
        name, _, value = line.strip().partition("=")
        if name.startswith("["):
            section = name
        elif section.startswith("[remote ") and name.strip().lower() == "url":
            urls.setdefault(section, value.strip().strip('"'))
    url = urls.get('[remote "origin"]') or next(iter(urls.values()), "")
    scheme, separator, rest = url.rpartition("://")
    return scheme + separator + rest.rpartition("@")[2].partition("?")[0]


def user_folder(name: str, variable: str = "") -> str:
    """A host's own folder: where its variable says, or else in the home folder."""
    return os.path.expanduser(os.environ.get(variable) or f"~/{name}")
