"""Parses a command's arguments into options and operands, and drops the version from a name such as `python3.12`."""


class Options:
    """Reads options in any order and spelling: `-rf`, `-r -f`, `-ofile`, `--out=file`, `--out file`, up to `--`."""

    def __init__(self, arguments: list[str], valued: str = "", *, leading: bool = False) -> None:
        """`valued` names the options that take a value. If `leading`, the first operand ends the options."""
        self.given: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.after_dashes: list[str] = []
        takes_value = valued.split()
        remaining = iter(arguments)
        for argument in remaining:
            if argument == "--":
                self.after_dashes = list(remaining)
                self.operands += self.after_dashes
            elif argument.startswith("--"):
                name, equals, value = argument[2:].partition("=")
                self._add(name, next(remaining, "") if name in takes_value and not equals else value)
            elif argument.startswith("-") and len(argument) > 1:
                for end, letter in enumerate(argument[1:64], 2):
                    if letter in takes_value:
                        self._add(letter, argument[end:] or next(remaining, ""))
                        break
                    self._add(letter, "")
            else:
                self.operands += [argument, *remaining] if leading else [argument]

    def _add(self, name: str, value: str) -> None:
        self.given.setdefault(name, []).append(value)

    def has(self, names: str) -> bool:
        """True if any of `names` was given, or an abbreviation of a long one."""
        return any(
            name == given or (len(given) > 2 and name.startswith(given))
            for name in names.split()
            for given in self.given
        )

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.given.get(name, ())]

    def value(self, names: str) -> str:
        return next(reversed(self.values(names)), "")


def generic_name(name: str) -> str:
    """Drops a program's version or variant: python3.12 is python, mkfs.ext4 is mkfs, and rm.exe and rm@5 are rm."""
    if name.startswith(("mkfs.", "newfs_")):
        return "mkfs"
    return name.partition("@")[0].removesuffix(".exe").removesuffix(".cmd").rstrip("0123456789.")
