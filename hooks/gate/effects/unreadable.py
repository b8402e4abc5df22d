"""Searches a command that the permission gate cannot parse for dangerous words, such as `rm`, to ask the user."""

import re

GUARDED_PROGRAMS = (
    *("rm", "shred", "dd", "mkfs", "wipefs", "fdisk", "parted", "sudo", "doas", "pkexec", "chmod", "chown"),
    *("curl", "wget", "hookledger", "remove-item", "rmdir", "rd", "del", "ri", "robocopy", "iex", "invoke-expression"),
)
_GUARDED = {
    # A literal, and what must surround it. Leading with the literal makes a search of a megabyte quick.
    **{name: rf"(?<![\w.-]{name})(?![\w-])" for name in GUARDED_PROGRAMS},
    **{
        action: rf"(?<!\w{action}) ++(?:-|drop|clear)"
        for action in ("reset", "clean", "checkout", "restore", "push", "stash", "branch")
    },
    **{option: rf"(?<!\S{option})\b" for option in ("-delete", "--delete", "-rf", "-fr")},
    **dict.fromkeys(
        (".ssh/", ".aws/", ".ssh\\", ".aws\\", "drop table ", "drop database ", "flushall", "terraform destroy"), ""
    ),
    ">": r" *+(?:/etc/|/dev/[sn][dv])",
    "|": r" *+(?:ba|z)?sh\b",
}


def mentions_guarded_command(text: str) -> bool:
    return any(word in text and re.search(re.escape(word) + around, text) for word, around in _GUARDED.items())
