"""Defines `RecordedPath`: a path from any machine, which is read the same way whatever system does the reading.

`os.path` goes by the system that it runs on, and a team's server holds the paths of both kinds.
"""

import posixpath


def is_windows_path(path: str) -> bool:
    """True for a path on a drive or a share: `C:\\app`, `c:/app` or `\\\\server\\share`."""
    return path.startswith("\\\\") or (path[1:3] in (":\\", ":/") and path[0].isascii() and path[0].isalpha())


class RecordedPath:
    """A Windows path is spelled `C:/Users/dev`, and its letter case is ignored. Any other is left as it is."""

    __slots__ = ("is_windows", "text")

    def __init__(self, path: str | None) -> None:
        path = (path or "").removeprefix("\\\\?\\")
        self.is_windows = is_windows_path(path)
        self.text = (path[0].upper() + path[1:]).replace("\\", "/") if self.is_windows else path

    def __str__(self) -> str:
        return self.text

    @property
    def name(self) -> str:
        return self.text.rstrip("/").rpartition("/")[2]

    @property
    def is_absolute(self) -> bool:
        return self.is_windows or self.text.startswith("/")

    def _respelled(self, other: str) -> str:
        """Spells another path of the same machine. On Windows, Git Bash writes `C:/app` as `/c/app`."""
        if self.is_windows and other[:1] == "/" and other[1:2].isalpha() and other[2:3] in ("", "/"):
            other = f"{other[1]}:/{other[3:]}"
        other = RecordedPath(other).text
        return other.replace("\\", "/") if self.is_windows else other

    def _folded(self, text: str) -> str:
        # Folding each letter by itself keeps the length, so that a match can be cut out of the original.
        return "".join(letter.lower()[0] for letter in text) if self.is_windows else text

    def resolve(self, path: str) -> str:
        """Returns where a path leads from this folder, without `.` or `..`. No link is followed."""
        path = self._respelled(path)
        return posixpath.normpath(path if is_windows_path(path) else posixpath.join(self.text, path))

    def relative(self, path: str) -> str | None:
        """Returns the rest of a path that lies under this folder, or else None."""
        start, path = self.text.rstrip("/") + "/", self._respelled(path)
        is_inside = self.text and self._folded(path[: len(start)]) == self._folded(start)
        return path[len(start) :] if is_inside else None

    def holds(self, path: str) -> bool:
        """True if the path is this folder, or lies under it."""
        return self.relative(f"{path}/") is not None

    def ends_with(self, names: str) -> bool:
        """True if these are the path's last names, or all of it."""
        own, names = self._folded(self.text.rstrip("/")), self._folded(self._respelled(names).rstrip("/"))
        return own == names or own.endswith(f"/{names}")
