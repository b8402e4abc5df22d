"""The table of programs that the gate knows, and the dispatch of one command to its follower.

A follower is a function that takes a `Run`, records what the program would do, and returns its output if that is known.
"""

from types import ModuleType

from .....events.shell.options import generic_name
from .....events.shell.wrappers import SHELLS, SU_LIKE, SUDO_LIKE, WRAPPERS
from ...paths.comparing import FETCHED, SOME, UNKNOWN, base_name, is_unknown
from ..expansion import Scope, Shell
from . import builtins, files, filters, find, git, interpreters, mirrors, network, system, text, wrappers, writers
from .hazards.index import HAZARDS, VERBS
from .hazards.own_scripts import OWN_TASK_RUNNERS, check_own_script
from .run import SCRIPT_RUNNERS, Program, Run, unknown_program
from .scaffolders import note_emptying

WINDOWS_PROGRAMS = (
    "powershell pwsh cmd robocopy xcopy findstr reg setx wmic wsl certutil icacls takeown vssadmin wbadmin format "
    "diskpart bcdedit runas forfiles"
)
# A later row overrides an earlier one, so a wrapper such as xargs can have a follower of its own.
_FOLLOWERS: dict[str, Program] = {
    " ".join([*WRAPPERS, *wrappers.INSTALLERS]): wrappers.wrapper,
    f"{SUDO_LIKE} {SU_LIKE}": wrappers.flagged_wrapper("privilege.sudo"),
    "exec": wrappers.flagged_wrapper("strict.eval"),
    "cd pushd popd": builtins.change_folder,
    "export local declare typeset readonly": builtins.declare,
    "unset": builtins.unset,
    "set": builtins.set_arguments,
    "shift": builtins.shift,
    "read mapfile readarray": builtins.read,
    "echo": builtins.echo,
    "printf": builtins.printf,
    "command builtin": builtins.command,
    "trap": builtins.trap,
    "mktemp": builtins.make_temp,
    "which": builtins.which,
    "basename": builtins.basename,
    "dirname": builtins.dirname,
    "realpath readlink": builtins.real_path,
    "alias": builtins.alias,
    "whoami id": builtins.user_name,
    "pwd": lambda run: run.scope.cwd + "\n",
    "date seq uname hostname uuidgen nproc": lambda run: SOME + "\n",
    ": true false exit return break continue sleep wait shopt umask": lambda run: "",
    "test [ [[": builtins.test,
    "type hash man help whereis whatis tldr info kill pkill pgrep ps": builtins.opens_no_file,
    "rm grm unlink shred srm rimraf trash trash-put del-cli": files.remove,
    "gio": files.gio,
    "rmdir": files.remove_empty_folder,
    "cp mv install ditto": files.copy,
    "ln": files.link,
    "touch mkdir truncate fallocate mkfifo": files.create,
    "tee sponge": files.tee,
    "dd": files.block_copy,
    "tar bsdtar gtar": files.tar,
    "zip": files.zip_files,
    "unzip": files.unzip,
    "gzip gunzip bzip2 bunzip2 xz unxz zstd": files.compress,
    "vi vim nvim nano emacs ed ex dos2unix": files.edit,
    "patch": files.patch,
    "apply_patch applypatch": files.apply_patch,
    "split": files.split,
    "rename": files.rename,
    "find gfind bfs": find.find,
    "fd fdfind": find.fd,
    "ls tree eza exa stat file du df lsof getfacl": find.list_files,
    "xargs gxargs parallel": find.xargs,
    "cat": text.concatenate,
    "head tail sort uniq tac shuf": text.select_lines,
    "less more bat batcat nl paste od xxd hexdump strings base32 base64 rev fold column": text.display,
    "comm diff cmp iconv zcat pr expand view": text.display,
    "grep egrep fgrep zgrep rg ag ack": text.search,
    "jq yq": text.query,
    "sqlite": text.sqlite,
    "sed gsed": filters.sed,
    "awk gawk mawk": filters.awk,
    "cut": filters.cut,
    "tr": filters.translate,
    "black isort rustfmt ruff prettier eslint gofmt goimports shfmt clang-format autopep8": writers.formatter,
    "sd": writers.formatter,
    "make gmake cmake": writers.make,
    "venv virtualenv": writers.make_environment,
    "7z 7za 7zz": writers.seven_zip,
    "ssh-keygen": writers.make_key,
    "crontab": writers.crontab,
    "git": git.git,
    "git-filter-repo": lambda run: run.execute(["git", "filter-repo", *run.arguments]),
    "rsync scp": mirrors.synchronise,
    WINDOWS_PROGRAMS: lambda run: windows().follow_windows_program(run),
    "lftp": mirrors.lftp,
    "curl": network.curl,
    "wget": network.wget,
    "http https xh xhs": network.httpie,
    "fetch aria2c axel": network.downloader,
    "gh": network.github,
    "nc ncat netcat": network.socket_client,
    "ssh sftp mosh": network.remote_shell,
    "ftp telnet": network.plain_client,
    "ssh-add ssh-copy-id ssh-agent": builtins.opens_no_file,
    "docker podman docker-compose kubectl": network.container_client,
    SHELLS: interpreters.shell,
    "source .": interpreters.source,
    "eval": interpreters.evaluate,
    " ".join(interpreters.INTERPRETERS): interpreters.interpreter,
    "chmod chown chgrp setfacl chattr": system.change_permissions,
    " ".join([*system.DISK_TOOLS, *system.DISK_ACTIONS]): system.disk_tool,
    "diskutil": system.diskutil,
    "gpg": system.gpg,
    "hookledger context-graph-cli hookledger.commands hookledger.commands.entry": system.hookledger,
}
PROGRAMS = {name: follower for names, follower in _FOLLOWERS.items() for name in names.split()}


def windows() -> ModuleType:
    """Returns the module that follows Windows' shells and programs, which most calls never need."""
    from .windows import dispatch

    return dispatch


def follow_program(shell: Shell, scope: Scope, words: list[str], stdin: str | None, piped: bool) -> str:
    """Records in the trace what the command would do, and returns its output."""
    run = Run(shell, scope, _name_of(words[0]), words, stdin, piped)
    program = PROGRAMS.get(run.name) or PROGRAMS.get(generic_name(run.name))
    if run.name.lower() == "remove-item":  # the host may be running PowerShell after all
        return shell.run_words(words, scope, run.handed_on(), "powershell")
    if FETCHED in run.words[0]:
        run.flag("shell.download")
    elif is_unknown(base_name(run.words[0])):
        # In `curl URL | $PYTHON`, the unknown program has no script argument, so it may run the download.
        may_run_input = FETCHED in (run.stdin or "") and run.arguments[:1] in ([], ["-"], ["-s"])
        run.trace.give_up(run.shell.text if may_run_input else run.line)
    elif "/" in run.words[0] and run.shell.files and not program:
        interpreters.run_written_file(run)
    _check_hazards(run, is_unknown_program=not program)
    note_emptying(run)
    if not program or run.name in OWN_TASK_RUNNERS or program in (interpreters.interpreter, interpreters.shell):
        check_own_script(run, is_its_program=not program)
    output = (program or unknown_program)(run)
    if output is None:
        # Whatever a filter makes of a download still came from the network.
        return FETCHED if run.stdin and FETCHED in run.stdin else UNKNOWN
    return output


def _check_hazards(run: Run, *, is_unknown_program: bool) -> None:
    checks = HAZARDS.get(run.name) or HAZARDS.get(generic_name(run.name), [])
    if is_unknown_program:
        checks = [*checks, *(VERBS[word] for word in run.arguments[:3] if word in VERBS)]
    for check in dict.fromkeys(checks):
        check(run)
    # Launchers are too many to list: `sail artisan`, `fvm flutter`, `cargo sqlx`, `go run PATH/goose`.
    if (is_unknown_program or run.name in ("cargo", "go", "composer")) and run.name not in SCRIPT_RUNNERS:
        words = run.arguments[1:] if run.arguments[:1] in (["run"], ["exec"], ["tool"]) else run.arguments
        if words[1:] and generic_name(base_name(words[0])) in HAZARDS:
            launched = Run(run.shell, run.scope, _name_of(words[0]), words, run.stdin, run.piped)
            _check_hazards(launched, is_unknown_program=False)


def _name_of(path: str) -> str:
    """Returns a program's name without its folder. A known program is known in any letter case."""
    name = base_name(path)
    generic = "" if name in PROGRAMS else generic_name(name.lower())
    return name.lower() if generic in PROGRAMS or generic in HAZARDS else name
