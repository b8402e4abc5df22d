"""Follows a path's symbolic links, and tells which zone it lies in: the project, the home folder, the system, etc."""

import os
import stat
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal

from ....events.system.errors import FileError
from ....events.system.files import read_bytes
from ...hosts import HOSTS
from ..model import Call
from .comparing import MAX_PATH, UNKNOWN, enters, existing_matches, listing, native, portable, tidy, within
from .spelling import respelled, spellings_of

Zone = Literal["ledger", "project", "host", "home", "temp", "system", "outside", "stream", "disk"]
"""`host` is the agent's own notes and plans, `stream` a device such as /dev/null, and `outside` any other place."""

TEMP_FOLDERS = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm", "/run/user")
SYSTEM_FOLDERS = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/opt", "/proc", "/root", "/run", "/sbin"),
    *("/snap", "/srv", "/sys", "/usr", "/var", "/Applications", "/Library", "/System", "/private"),
    *("/c/Windows", "/c/Program Files", "/c/Program Files (x86)", "/c/ProgramData"),
)
STREAMS = (
    *("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/std", "/dev/tty", "/dev/pts/"),
    *("/dev/fd/", "/dev/tcp/", "/dev/udp/", "/dev/clipboard", "/proc/self/fd/"),
)
DISKS = tuple(
    f"/dev/{name}"
    for name in ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "loop", "mem")
)
_INSTRUCTIONS = (host.instructions_file for host in HOSTS if host.instructions_file)
HOST_NOTES = ("plans", "todos", "tasks", "memory", "agent-memory", *_INSTRUCTIONS)
"""The names in a host's folder that the agent is meant to write to."""
_MACOS_ALIASES = ("/private/tmp", "/private/var", "/private/etc")


@lru_cache(maxsize=16)
def _spellings(*folders: str) -> dict[str, str]:
    return spellings_of((*SYSTEM_FOLDERS, *TEMP_FOLDERS, "/home", "/Users", *map(portable, folders)))


class Places:
    """The folders that matter to one call. What it looks up on disk is remembered for the rest of that call."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.cwd = portable(call.cwd or call.start or call.project) or UNKNOWN
        self.is_windows = portable(call.project) != call.project
        self._spellings = _spellings(call.project, call.worktree, call.home, call.ledger)
        self.new_worktrees: list[str] = []
        self._links: dict[str, str] = {}
        self._missing: set[str] = set()
        self._matches: dict[str, list[str]] = {}

    def resolve(self, path: str, *, follow: bool = True) -> str:
        """Returns the absolute path with its links followed. Without `follow`, a link at its end is left as it is."""
        if len(path) > MAX_PATH:
            return tidy(path)
        real = ""
        names = path.split("/")
        for depth, name in enumerate(names, 1):
            if name == "..":
                real = real.rpartition("/")[0]
            elif name and name != ".":
                real = respelled(real, name, self._spellings)
                if follow or depth < len(names):
                    real = self._followed(real)
        if real.startswith("/private/") and any(within(real, alias) for alias in _MACOS_ALIASES):
            return real.removeprefix("/private")
        return real or "/"

    def matches(self, glob: str) -> list[str]:
        if glob not in self._matches:
            self._matches[glob] = existing_matches(glob)
        return self._matches[glob]

    def add_link(self, link: str, target: str) -> None:
        """Records a link that the command would make, so that the paths in the rest of the command follow it."""
        self._links[self.resolve(link, follow=False)] = self.resolve(target).rstrip("/")

    def _followed(self, path: str) -> str:
        if path not in self._links:
            # Links under /dev and /proc describe the process that looks at them, which is not the agent's.
            linked = not path.startswith(("/dev/", "/proc/")) and self._is_link(path)
            self._links[path] = portable(os.path.realpath(native(path))).rstrip("/") if linked else path
        return self._links[path]

    def _is_link(self, path: str) -> bool:
        if path.rpartition("/")[0] not in self._missing:
            with suppress(OSError, ValueError):
                return stat.S_ISLNK(os.lstat(native(path)).st_mode)
        self._missing.add(path)
        return False

    def _folder(self, path: str) -> str:
        return self.resolve(portable(path)) if path else ""

    @cached_property
    def home(self) -> str:
        return self._folder(self.call.home)

    @cached_property
    def ledger(self) -> str:
        return self._folder(self.call.ledger)

    @cached_property
    def checkouts(self) -> list[str]:
        """The roots of the main checkout and of the current worktree."""
        return [self._folder(path) for path in dict.fromkeys((self.call.project, self.call.worktree)) if path]

    @cached_property
    def added(self) -> list[str]:
        return [self._folder(path) for path in self.call.added_folders()]

    @cached_property
    def start(self) -> str:
        return self._folder(self.call.start)

    @cached_property
    def host_folders(self) -> list[str]:
        usual = (f"{self.home}/{host.folder}" for host in HOSTS if host.folder_variable)
        return [self._folder(path) for path in (self.call.config_dir, *usual) if path]

    @cached_property
    def temp_folders(self) -> tuple[str, ...]:
        of_windows = (f"{self.home}/AppData/Local/Temp", "/c/Temp", "/c/temp", "/c/tmp") if self.is_windows else ()
        return (*TEMP_FOLDERS, *filter(None, (self._folder(self.call.tmpdir), *of_windows)))

    @cached_property
    def worktrees(self) -> list[str]:
        """The project's linked worktrees, wherever they are, as git records them."""
        records = os.path.join(self.call.project, ".git", "worktrees")
        found = []
        for name in listing(records) if self.call.project else ():
            try:
                dot_git = os.fsdecode(read_bytes(os.path.join(records, name, "gitdir"), MAX_PATH)).strip()
            except (OSError, FileError):
                continue
            found.append(self._folder(os.path.dirname(os.path.join(records, name, dot_git))))
        return found

    def zone(self, path: str) -> Zone:
        """Returns the zone of the innermost known folder, so a project under /tmp or /var/www is still the project."""
        if path.startswith(STREAMS):
            return "stream"
        if path.startswith(DISKS):
            return "disk"
        groups: tuple[tuple[Zone, tuple[str, ...]], ...] = (
            ("ledger", (self.ledger,)),
            ("project", tuple(self.checkouts)),
            ("home", (self.home,)),
            ("temp", self.temp_folders),
            ("system", SYSTEM_FOLDERS),
        )
        zone: Zone = "outside"
        depth = 0
        for name, folders in groups:
            for folder in folders:
                if len(folder) > depth and path.startswith(folder) and within(path, folder):
                    zone, depth = name, len(folder)
        if zone in ("ledger", "project"):
            return zone
        if any(within(path, root) and len(root) > depth for root in (*self.worktrees, *self.new_worktrees)):
            return "project"
        if self._is_host_note(path):
            return "host"
        if zone != "temp" and any(within(path, root) and len(root) > max(depth, 1) for root in self.added):
            return "project"
        if zone == "outside" and any(enters(path, folder) for folder in SYSTEM_FOLDERS):
            return "system"
        return zone

    def _is_host_note(self, path: str) -> bool:
        for folder in self.host_folders:
            if within(path, folder):
                names = path[len(folder) + 1 :].split("/")
                if names[0] in HOST_NOTES or (names[0] == "projects" and names[2:3] == ["memory"]):
                    return True
        return any(within(path, f"{self.home}/{host.folder}/plans") for host in HOSTS)

    def is_host_state(self, path: str) -> bool:
        """True for a path in a folder where a host keeps its sessions, and has the agent write plans and drafts."""
        folders = (
            f"{folder}/{name}/"
            for host in HOSTS
            for folder in (f"{self.home}/{host.folder}", self._folder(self.call.config_dir))
            for name in host.state_folders * bool(folder)
        )
        return path.startswith(tuple(folders))
