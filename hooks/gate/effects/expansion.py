"""Expands a shell command's variables, braces and substitutions without running it, and models the shell's state.

Text that is known only at run time is replaced by a placeholder character, such as `UNKNOWN`.
"""

from functools import lru_cache
from typing import Protocol

from ....events.shell.limits import TooComplex
from ....events.shell.syntax import (
    Arithmetic,
    Array,
    Command,
    Language,
    Script,
    Statement,
    Substitution,
    Text,
    Variable,
    Word,
    literal,
)
from ...hosts import HOSTS
from ...hosts.host import Host
from ..limits import MAX_FOLDERS, capped, check_length
from ..model import Call
from ..paths.access import Operation
from ..paths.comparing import BREAK, EITHER, FETCHED, SOME, UNKNOWN, any_of, portable, tidy
from .braces import alternatives
from .parameters import modified
from .trace import Trace, join
from .upstream import Upstream

_MARK_BRACES = str.maketrans("{,}", EITHER)
HOME_DEFAULTS = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json",
    "KUBECONFIG": ".kube/config",
    "GNUPGHOME": ".gnupg",
}


class Scope:
    """The state of one shell: its folder, variables and functions. A subshell works on a copy."""

    __slots__ = ("folders", "functions", "just_left", "pushed", "variables")

    def __init__(self, folders: list[str], variables: dict[str, str]) -> None:
        self.folders = folders
        """Every folder that may be the current one, the likeliest first. The list is replaced, never changed."""
        self.just_left: list[str] = []
        """The folders before the last command, if that command was a `cd`."""
        self.variables = variables
        self.functions: dict[str, Statement] = {}
        self.pushed: list[str] = []
        """The stack of folders that pushd keeps."""

    @property
    def cwd(self) -> str:
        return self.folders[0]

    def may_be_in(self, folders: list[str]) -> None:
        self.folders = list(dict.fromkeys(folders))
        if len(self.folders) > MAX_FOLDERS:
            raise TooComplex

    def enter(self, folder: str) -> None:
        paths = [join(cwd, folder) for cwd in self.folders]
        self.may_be_in([tidy(path) if path.startswith("/") else path for path in paths])

    def copy(self) -> "Scope":
        scope = Scope(self.folders, dict(self.variables))
        scope.functions, scope.pushed = dict(self.functions), list(self.pushed)
        return scope

    def assign(self, assignment: str, *, certain: bool = True) -> None:
        name, _, text = assignment.partition("=")
        if name.endswith("+"):
            name = name[:-1]
            text = self.variables.get(name, UNKNOWN) + text
        elif not certain and name in self.variables:
            text = any_of([self.variables[name], text])
        self.variables[name] = capped(text)

    def set_arguments(self, arguments: list[str]) -> None:
        self.variables.update({str(number): "" for number in range(1, 10)})
        self.variables.update({str(number): value for number, value in enumerate(arguments[:9], 1)})
        self.variables["@"] = self.variables["*"] = BREAK.join(arguments)


class Shell(Protocol):
    """The methods of `walk.Walk` that words and programs use. They cannot import it, because it imports them."""

    trace: Trace
    files: dict[str, str]
    branch: str
    command: Command
    environment: dict[str, str]
    upstream: Upstream
    tested: dict[str, bool]

    @property
    def text(self) -> str: ...
    def run_text(self, text: str, scope: Scope, stdin: str | None, language: Language = "sh") -> str: ...
    def run_script(self, script: Script, scope: Scope, stdin: str | None) -> str: ...
    def run_words(self, words: list[str], scope: Scope, stdin: str | None, language: Language = "sh") -> str: ...
    def run_elsewhere(self, text: str, stdin: str | None, host_names: list[str]) -> Trace: ...
    def process_file(self, script: Script, scope: Scope, *, is_sink: bool) -> str: ...
    def overwriting(self, path: str, scope: Scope) -> Operation: ...
    def content(self, path: str, scope: Scope) -> str | None: ...
    def store(self, path: str, text: str, scope: Scope, *, append: bool = False) -> None: ...


def starting_variables(call: Call) -> dict[str, str]:
    return dict(_environment(call.home, call.tmpdir, call.ledger, call.start or call.project, call.config_dir))


@lru_cache(maxsize=16)
def _environment(home: str, temp: str, ledger: str, start: str, config_dir: str) -> dict[str, str]:
    is_windows = portable(start) != start
    home = portable(home) or UNKNOWN
    temp = portable(temp) or (f"{home}/AppData/Local/Temp" if is_windows else "/tmp")
    user = home.rpartition("/")[2]
    return {
        **{name: f"{home}/{folder}" for name, folder in HOME_DEFAULTS.items()},
        **(_windows_variables(home) if is_windows else {}),
        **dict.fromkeys(("$", "!", "?", "RANDOM"), SOME),
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), temp),
        **dict.fromkeys(("HOME", "USERPROFILE"), home),
        **dict.fromkeys(("USER", "LOGNAME", "USERNAME"), user),
        **dict.fromkeys(("SHELL", "BASH"), "bash"),
        "IFS": " ",
        "psscriptroot": "",
        "HOOKLEDGER_HOME": portable(ledger) or UNKNOWN,
        **{host.start_variable: portable(start) or UNKNOWN for host in HOSTS if host.start_variable},
        **{host.folder_variable: _named_by(host, home, portable(config_dir)) for host in HOSTS if host.folder_variable},
    }


def _windows_variables(home: str) -> dict[str, str]:
    return {
        "APPDATA": f"{home}/AppData/Roaming",
        "LOCALAPPDATA": f"{home}/AppData/Local",
        "ONEDRIVE": f"{home}/OneDrive",
        "HOMEDRIVE": f"{home[1:2].upper()}:",
        "HOMEPATH": home[2:].replace("/", "\\"),
        "SYSTEMDRIVE": "C:",
        **dict.fromkeys(("SYSTEMROOT", "WINDIR"), "/c/Windows"),
        **dict.fromkeys(("PROGRAMDATA", "ALLUSERSPROFILE"), "/c/ProgramData"),
        "PROGRAMFILES": "/c/Program Files",
        "PROGRAMFILES(X86)": "/c/Program Files (x86)",
        "PUBLIC": "/c/Users/Public",
        "COMSPEC": "cmd",
        "profile": f"{home}/Documents/PowerShell/Microsoft.PowerShell_profile.ps1",
    }


def _named_by(host: Host, home: str, config_dir: str) -> str:
    """Returns the value of the variable that moves the host's folder."""
    if not host.variable_names_a_home:
        return config_dir or f"{home}/{host.folder}"
    parent, _, name = config_dir.rpartition("/")
    return parent if name == host.folder else home


def fields(word: Word, scope: Scope, shell: Shell) -> list[str]:
    """Returns the arguments that a word becomes."""
    text = literal(word)
    if text and text.isascii() and "~" not in text and "{" not in text:
        return [text]
    text = _joined(word, scope, shell, split=True)
    if EITHER[0] not in text and BREAK not in text:
        return [_with_home(text, word, scope)] if text or any(part.quoted for part in word) else []
    found = [field for choice in alternatives(text, EITHER) for field in choice.split(BREAK) if field]
    return [_with_home(field, word, scope) for field in found]


def value(word: Word, scope: Scope, shell: Shell) -> str:
    """Returns a word's value where the shell does not split it: in an assignment, a redirect or a heredoc."""
    return _with_home(_joined(word, scope, shell, split=False), word, scope)


def _joined(word: Word, scope: Scope, shell: Shell, *, split: bool) -> str:
    pieces = []
    braces = split and any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in word)
    size = 0
    for part in word:
        if isinstance(part, Text):
            pieces.append(part.text.translate(_MARK_BRACES) if braces and not part.quoted else part.text)
            continue
        shell.trace.plain = False
        match part:
            case Variable():
                text = _variable(part, scope, shell)
            case Substitution(opener="$("):
                text = shell.run_script(part.script, scope.copy(), None).rstrip("\n")
            case Substitution(opener="("):
                text = shell.run_script(part.script, scope.copy(), None).rstrip("\n").replace("\n", BREAK)
            case Substitution():
                text = shell.process_file(part.script, scope, is_sink=part.opener == ">(")
            case Array():
                text = "".join(BREAK + field for item in part.words for field in fields(item, scope, shell))
            case Arithmetic():
                value(part.expression, scope, shell)
                text = SOME
        if split and not part.quoted and not isinstance(part, Array):
            text = text.replace(" ", BREAK).replace("\n", BREAK).replace("\t", BREAK)
        size += len(text)
        check_length(size)
        pieces.append(text)
    return "".join(pieces)


def _with_home(text: str, word: Word, scope: Scope) -> str:
    """Expands a tilde at the start of a word, or after the `=` of `name=~/x`."""
    if "~" not in text or not isinstance(first := word[0], Text) or first.quoted or "~" not in first.text:
        return text
    name, equals, rest = text.partition("=")
    before, path = (name + equals, rest) if equals and name.isidentifier() else ("", text)
    if not path.startswith("~"):
        return text
    user, slash, rest = path[1:].partition("/")
    home = scope.variables.get("HOME", UNKNOWN)
    known = {"": home, "+": scope.cwd, "-": scope.variables.get("OLDPWD", UNKNOWN), "root": "/root"}
    if user not in known and not user.replace("-", "_").isidentifier():
        return text
    if user == scope.variables.get("USER"):
        user = ""
    return before + known.get(user, f"/home/{user}") + slash + rest


def _variable(variable: Variable, scope: Scope, shell: Shell) -> str:
    name, operator, argument = variable.name, variable.operator, variable.argument
    current = scope.cwd if name == "PWD" else scope.variables.get(name)
    other = value(argument, scope, shell) if argument else ""
    if operator in (":-", "-", ":=", "="):
        # A variable from the environment is unknown, so its default is the best guess.
        return other if not current or current == UNKNOWN else current
    if operator in (":+", "+"):
        return other if current != "" else ""
    if current is None:
        return UNKNOWN
    if operator in ("", ":?", "?"):
        return current
    if operator == "other" and not all(isinstance(part, Text) for part in argument):
        # Once expanded, the slashes in `${path/$HOME/.}` cannot be told apart.
        return FETCHED if FETCHED in current else UNKNOWN
    return modified(current, operator, other)
