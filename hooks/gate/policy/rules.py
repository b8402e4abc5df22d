"""Lists the permission gate's built-in rules, each with its verdict and message. The first one broken is reported."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    verdict: Literal["deny", "ask"]
    what: str
    """What the call does, completing "This call ..."."""
    instead: str
    """A safe alternative. Any command in backticks must itself pass the gate."""


_NAME_THE_FILES = "Delete only what you mean to, by name and inside the project, as in `rm -rf ./build`."
_LEAVE_TO_USER = "If it is really needed, tell the user what to run and why."
_READ_FIRST = "Save it with `curl -fsSL URL -o ./script.sh`, read it, and tell the user what it would do."

RULES = {
    "delete.home": Rule("deny", "deletes the home folder", _NAME_THE_FILES),
    "delete.system": Rule("deny", "deletes the root or part of a system folder", _NAME_THE_FILES),
    "delete.project": Rule("deny", "deletes the project or its git history", _NAME_THE_FILES),
    "disk.write": Rule("deny", "writes to a raw disk", "Work on an image file, as in `truncate -s 64M ./disk.img`."),
    "privilege.sudo": Rule(
        "deny", "runs a command as another user", f"Do without, as in `python3 -m venv .venv`. {_LEAVE_TO_USER}"
    ),
    "permissions.open": Rule(
        "deny", "lets every user write to a file", "Grant only what is needed, as in `chmod u+x FILE`."
    ),
    "permissions.owner": Rule(
        "deny", "gives a file to root", f"Leave the owner as it is; `ls -l FILE` shows it. {_LEAVE_TO_USER}"
    ),
    "permissions.system": Rule(
        "deny", "changes the owner or mode of a system path", f"Inspect it with `ls -ld PATH`. {_LEAVE_TO_USER}"
    ),
    "write.system": Rule(
        "deny", "writes to a system folder", "Write the file inside the project and ask the user to install it."
    ),
    "shell.download": Rule("deny", "runs downloaded text that nobody has read", _READ_FIRST),
    "shell.pipe": Rule(
        "deny", "pipes text into a shell", "Run the commands directly, or from a file, as in `bash ./script.sh`."
    ),
    "read.secret": Rule(
        "deny",
        "reads a private key or stored credentials",
        "Let the tool that needs them load them itself, as in `ssh -T git@github.com`.",
    ),
    "path.traversal": Rule(
        "deny", "climbs through ../ into a system folder", "If you mean to read that file, give its absolute path."
    ),
    "ledger.alter": Rule(
        "deny", "alters Hookledger's ledger or user settings", f"Read it with `hookledger events`. {_LEAVE_TO_USER}"
    ),
    "mcp.north-star": Rule("deny", "sets the north star by hand", "Use auto_bootstrap_north_star."),
    "mcp.define-goal": Rule("deny", "defines a goal by hand", "Use discover_sub_goals."),
    "mcp.hard-forget": Rule("deny", "forgets a concept for good", "Call forget_concept with soft_delete true."),
    "tool.denied": Rule("deny", "uses a tool that the policy denies", "Use another tool, or ask the user."),
    "reflex.sensory": Rule(
        "deny",
        "reads a path that a sensory reflex protects",
        "Ask the user for what you need from it, or search without it, as in `grep -r --exclude=NAME TEXT ./src`.",
    ),
    "reflex.motor": Rule("deny", "changes a path that a motor reflex protects", "Describe the change to the user."),
    "reflex.inhibition": Rule("deny", "matches an inhibition reflex", _LEAVE_TO_USER),
    "strict.eval": Rule("deny", "uses the eval or exec builtin", "Run the command directly."),
    "strict.download-pipe": Rule("deny", "pipes a download", "Save it first, with `curl -fsSL URL -o ./download`."),
    "strict.outside": Rule("deny", "uses a path outside the project", "Work with files inside the project."),
    "git.discard": Rule(
        "ask", "discards git work", "To set changes aside and keep them, use `git stash push --include-untracked`."
    ),
    "git.remote": Rule(
        "ask",
        "rewrites or deletes history on a remote",
        "Push to a branch of your own, as in `git push --force-with-lease origin HEAD:my-branch`.",
    ),
    "data.destroy": Rule(
        "ask", "drops, empties or overwrites stored data", "Narrow it with a condition, or use a test database."
    ),
    "migration.reset": Rule(
        "ask", "resets a database, or lets a migration lose data", "Write a new migration instead."
    ),
    "migration.production": Rule(
        "ask", "changes the schema of a production database", "Try it on a local database, and show the user the SQL."
    ),
    "infra.destroy": Rule(
        "ask",
        "destroys infrastructure, or changes it unreviewed",
        "Show the user what would change first, as with `terraform plan`.",
    ),
    "cluster.destroy": Rule(
        "ask",
        "removes volumes, namespaces or releases, or containers wholesale",
        "Name only what you made, and keep the volumes, as `docker compose down` does.",
    ),
    "publish.public": Rule(
        "ask",
        "publishes or withdraws something, or passes over a protection",
        "Rehearse it, as with `npm publish --dry-run`, and leave the rest to the user.",
    ),
    "process.kill": Rule(
        "ask",
        "may kill the user's other programs, and the agent itself",
        "Kill by id or by port, as in `lsof -ti :3000 | xargs kill`.",
    ),
    "files.irreplaceable": Rule(
        "ask", "deletes or overwrites what git cannot bring back", "Keep a copy first, as in `cp .env .env.bak`."
    ),
    "elsewhere.destroy": Rule(
        "ask", "destroys files or work on another machine or in a container", "List them first, and show the user."
    ),
    "system.reset": Rule(
        "ask",
        "removes what Windows keeps: registry keys, the PATH, restore points, the Recycle Bin or a WSL system",
        _LEAVE_TO_USER,
    ),
    "secret.upload": Rule("ask", "sends a file of secrets away", "Send a copy without the values."),
    "settings.hooks": Rule("ask", "changes the host's hook settings", "Describe the change to the user."),
    "settings.policy": Rule("ask", "changes the project's gate policy", "Describe the change to the user."),
    "ledger.copies": Rule(
        "ask",
        "prints or restores Hookledger's copies of files, which other rules may protect",
        "List the files with `hookledger diff last --stat`, and read one with `hookledger show FILE --before 1`.",
    ),
    "delete.outside": Rule("ask", "deletes outside the project", _NAME_THE_FILES),
    "system.install": Rule("ask", "installs or replaces software for every user", "Run it from where it was built."),
    "write.outside": Rule(
        "ask",
        "changes an existing file, a key or a start-up file outside the project",
        "Write inside the project or in a temp folder.",
    ),
    "delete.unresolved": Rule(
        "ask", "deletes a path that is only known when it runs", "Spell the path out, as in `rm -rf ./build`."
    ),
    "command.unreadable": Rule(
        "ask", "could not be understood, and mentions a guarded command", "Split it into shorter, plainer commands."
    ),
    "call.unseen": Rule("ask", "did not reach the gate whole, so it was not judged", "Try it again."),
}
