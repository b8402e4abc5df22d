"""Corrects the letter case of a protected path, since `~/.SSH` is the same as `~/.ssh` on macOS and Windows."""

import os
from collections.abc import Iterable

from ...hosts import HOSTS
from ..model import PROJECT_FILE
from .comparing import native
from .names import CREDENTIAL_FILES, CREDENTIAL_FOLDERS

_CREDENTIALS = (".ssh", "Keychains", *(path.partition("/")[0] for path in (*CREDENTIAL_FOLDERS, *CREDENTIAL_FILES)))
_GUARDED = {name.lower(): name for name in (".git", PROJECT_FILE, *_CREDENTIALS, *(host.folder for host in HOSTS))}
_WITH_A_CAPITAL = {"head": "HEAD", "accesstokens.json": "accessTokens.json"}


def spellings_of(folders: Iterable[str]) -> dict[str, str]:
    """Returns these folders and all their parents, each keyed by its path in lower case."""
    found = {}
    for folder in folders:
        while folder.strip("/"):
            found[folder.lower()] = folder
            folder = folder.rpartition("/")[0]
    return found


def respelled(folder: str, name: str, known: dict[str, str]) -> str:
    """Returns `folder/name` as the rules spell it, unless the disk minds case and the two are different files."""
    path, lower = f"{folder}/{name}", name.lower()
    usual = known.get(path.lower(), path)
    if lower in _GUARDED and (lower[0] == "." or folder.lower() in known or folder.endswith("/Library")):
        usual = f"{folder}/{_GUARDED[lower]}"
    elif usual == path and lower != name and _is_guarded_folder(folder):
        usual = f"{folder}/{_WITH_A_CAPITAL.get(lower, lower)}"
    elif lower != name and lower.startswith(".env") and os.path.lexists(native(path)):
        usual = f"{folder}/{lower}"
    elif lower == "head" and folder.endswith("/.git"):
        usual = f"{folder}/HEAD"
    return path if usual == path or _is_another_file(path, usual) else usual


def _is_guarded_folder(folder: str) -> bool:
    """True if this very folder is guarded. Its subfolders are not, since a host's folder may hold whole worktrees."""
    name = folder.rpartition("/")[2]
    return (name[:1] == "." and name in _GUARDED) or folder.endswith(("/etc", "/.config/gh", "/.config/gcloud"))


def _is_another_file(path: str, usual: str) -> bool:
    try:
        return os.path.lexists(native(path)) and not os.path.samestat(os.lstat(native(path)), os.lstat(native(usual)))
    except (OSError, ValueError):
        return True
