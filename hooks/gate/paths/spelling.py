"""Guarded names in another letter case, which the usual disks of macOS and Windows take for the same."""

import os
from collections.abc import Iterable

from ...hosts import HOSTS
from ..model import PROJECT_FILE
from .comparing import native

_HIDDEN = (
    *(".git", ".ssh", ".aws", ".azure", ".config", ".docker", ".gnupg", ".kube", ".oci", ".terraform.d", ".netrc"),
    *(
        ".git-credentials",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".vault-token",
        ".s3cfg",
        ".boto",
        ".cargo",
        ".gem",
    ),
    *(".password-store", "Library", "Keychains", PROJECT_FILE, *(host.folder for host in HOSTS)),
)
_ANYWHERE = {name.lower(): name for name in _HIDDEN}
_WITH_A_CAPITAL = {"head": "HEAD", "accesstokens.json": "accessTokens.json"}


def spellings_of(folders: Iterable[str]) -> dict[str, str]:
    """Each of them and the folders above it, by its path in lower case."""
    found = {}
    for folder in folders:
        while folder.strip("/"):
            found[folder.lower()] = folder
            folder = folder.rpartition("/")[0]
    return found


def respelled(folder: str, name: str, known: dict[str, str]) -> str:
    """The path as the rules spell it. On a disk that minds case, a file that really has the other name keeps it."""
    path, lower = f"{folder}/{name}", name.lower()
    usual = known.get(path.lower(), path)
    if lower in _ANYWHERE and (lower[0] == "." or folder.lower() in known or folder.endswith("/Library")):
        usual = f"{folder}/{_ANYWHERE[lower]}"
    elif usual == path and lower != name and _is_in_a_guarded_folder(folder):
        usual = f"{folder}/{_WITH_A_CAPITAL.get(lower, lower)}"
    elif lower != name and lower.startswith(".env") and os.path.lexists(native(path)):
        usual = f"{folder}/{lower}"
    elif lower == "head" and folder.endswith("/.git"):
        usual = f"{folder}/HEAD"
    return path if usual == path or _is_another_file(path, usual) else usual


def _is_in_a_guarded_folder(folder: str) -> bool:
    """Directly, since a host's folder holds whole worktrees further down."""
    name = folder.rpartition("/")[2]
    return (name[:1] == "." and name in _ANYWHERE) or folder.endswith(("/etc", "/.config/gh", "/.config/gcloud"))


def _is_another_file(path: str, usual: str) -> bool:
    try:
        return os.path.lexists(native(path)) and not os.path.samestat(os.lstat(native(path)), os.lstat(native(usual)))
    except (OSError, ValueError):
        return True
