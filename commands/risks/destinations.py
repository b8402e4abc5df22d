"""Where a call reaches beyond this machine, as far as its words tell. No verdict depends on it."""

import re
from collections.abc import Iterator, Sequence

from ...events.shell.options import Options
from ...hooks.gate.effects.tools import LOCAL_SERVER_WORDS
from ...hooks.gate.effects.trace import Trace
from ...hooks.gate.paths.comparing import base_name, shown

_URL = r"(?i)\b(?:https?|wss?|s?ftps?|ssh|git|rsync|postgres(?:ql)?|mysql|rediss?|mongodb(?:\+srv)?)://(?:[^/\s@]*@)?(\[[^\]]*\]|[^/\s:?#'\"]+)"
_REMOTE_PATH = r"(?:[\w.-]+@)?([\w.-]{2,}):(?!//)"
_THIS_MACHINE = r"(?i)localhost|.*\.localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\]"
_FETCHERS = {"curl", "wget", "http", "https", "xh", "xhs", "fetch", "aria2c", "axel"}
_CONNECTORS = {"ssh": "b c D E e F i J L l m O o p R S W w", "mosh": "", "sftp": "i o P F", "ftp": "", "telnet": ""}
_SOCKETS = ("nc", "ncat", "netcat")
_CONNECTORS |= dict.fromkeys(_SOCKETS, "p s w i q x X")
_SERVICES = {"gh": "github.com", "glab": "gitlab.com", "aws": "AWS", "gcloud": "Google Cloud", "az": "Azure"}
_SERVICES |= {"gsutil": "Google Cloud", "twine": "a package registry"}
_SERVICES |= dict.fromkeys(("kubectl", "helm"), "a Kubernetes cluster")
_SERVICES |= dict.fromkeys(("terraform", "tofu", "pulumi"), "a cloud provider")
_OFFLINE_VERBS = {
    "fmt",
    "validate",
    "lint",
    "template",
    "version",
    "help",
    "completion",
    "config",
    "configure",
    "check",
}
_DATABASES = ("psql", "pg_dump", "pg_restore", "mysql", "mysqldump", "mariadb", "redis-cli", "mongosh")
_MAILERS, _LOOKUPS = ("mail", "mailx", "sendmail", "mutt"), ("dig", "nslookup", "host", "ping", "whois")
_GIT_VERBS = ("push", "fetch", "pull", "clone", "ls-remote")
_READING = {"get", "list", "search", "read", "fetch", "find", "describe", "view", "show", "check", "count", "download"}
_WRITING = frozenset(
    "add append apply approve archive assign cancel close comment create delete deploy drop edit insert invite merge "  # noqa: SIM905
    "move patch post publish push put remove rename reply save send set share submit transition trigger update upload "
    "upsert write destroy install upgrade scale rm".split()
)
_NOT_KNOWN = "(not known)"


def destinations(trace: Trace, remote: str = "") -> list[str]:
    """Hosts, services and MCP servers. `remote` is the URL of the project's own repository."""
    call = trace.call
    if call.tool == "WebSearch":
        return ["web search"]
    if call.tool == "WebFetch" or call.tool.startswith("mcp__"):
        found = _hosts_in([str(call.input.get("url", ""))]) or [_NOT_KNOWN] * (call.tool == "WebFetch")
        found += [f"MCP server {server}"] if (server := _outside_server(call.tool)) and not found else []
    else:
        found = []
    found += [host for words in trace.commands if words for host in _reached_by(words, remote)]
    return [shown(host) for host in dict.fromkeys(found) if not re.fullmatch(_THIS_MACHINE, host)]


def writes_elsewhere(trace: Trace) -> bool:
    if _outside_server(tool := trace.call.tool):
        return _first_verb_writes(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool.rpartition("__")[2][:200]))
    return any(_writes(words) for words in trace.commands if words and any(_reached_by(words, "")))


def _writes(words: Sequence[str]) -> bool:
    program, operands = base_name(words[0]), Options(list(words[1:]), "n namespace profile region").operands
    if program in ("gh", "git", *_FETCHERS):
        return False  # the gate reads these closely
    if program in _DATABASES:
        return bool(re.search(r"(?i)\b(?:insert|update|delete|drop|alter|create|truncate|flushall)\b", " ".join(words)))
    uploads = {"cp", "sync", "mv", "rsync"} & {*operands[:2]} and "://" in operands[-1]
    return program in _MAILERS or bool(uploads) or _first_verb_writes(" ".join(operands[:3]))


def _first_verb_writes(name: str) -> bool:
    return next((one for one in re.findall(r"[a-z]+", name.lower()) if one in _READING | _WRITING), "") in _WRITING


def _outside_server(tool: str) -> str:
    server = tool.removeprefix("mcp__").rpartition("__")[0] if tool.startswith("mcp__") else ""
    is_local = server in ("fs", "hookledger", "ide") or any(word in server for word in LOCAL_SERVER_WORDS)
    return "" if is_local else server


def _hosts_in(words: Sequence[str]) -> list[str]:
    return [found[1].lower() for word in words if (found := re.match(_URL, word.removeprefix("--url=")))]


def _reached_by(words: Sequence[str], remote: str) -> Iterator[str]:
    program, arguments = base_name(words[0]), list(words[1:])
    if not arguments or {"--help", "--version"} & {*arguments}:
        return
    copied_to = [found[1] for word in arguments if (found := re.match(_REMOTE_PATH, word))]
    if program in _FETCHERS:
        bare = (re.match(r"(localhost|[\w-]+(?:\.[\w-]+)+)(?:[:/]|$)|()(?=:\d)", word) for word in arguments[::-1])
        named = next((found[1] or "localhost" for found in bare if found), _NOT_KNOWN)
        yield from _hosts_in(arguments) or [named] * (not any(word.startswith("file:") for word in arguments))
    elif program in _CONNECTORS:
        options = Options(arguments, _CONNECTORS[program], leading=program == "ssh")
        listens = program in _SOCKETS and options.has("l listen")
        targets = [] if listens else options.operands[:1]
        yield from _hosts_in(targets) or (one.rpartition("@")[2].partition(":")[0] for one in targets)
    elif program in ("scp", "rsync", "rclone"):
        yield from _hosts_in(arguments) + copied_to
    elif program == "git":
        verb, *rest = Options(arguments, "C c b depth branch o").operands or [""]
        if verb in _GIT_VERBS:
            yield from _git_hosts(rest[0] if rest else "origin", remote)
    elif program in _SERVICES and arguments[0] not in _OFFLINE_VERBS:
        yield Options(arguments, "hostname").value("hostname") or _SERVICES[program]
    elif program in _DATABASES:
        yield from _hosts_in(arguments) or Options(arguments, "h host").values("h host")
    elif program in (*_MAILERS, *_LOOKUPS):
        named = (re.fullmatch(r"(?:\S+@)?([\w-]+(?:\.[\w-]+)+)", word) for word in arguments)
        yield from (found[1] for found in named if found)
    elif arguments[0] == "publish" or (arguments[0] == "push" and program in ("docker", "podman", "gem")):
        registry = re.match(r"(localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?/", arguments[-1])
        yield registry[1] if registry else "a package registry"
    elif program.startswith(("python", "node", "ruby", "perl")) and {"-c", "-e"} & {*arguments}:
        yield from (host.lower() for word in arguments for host in re.findall(_URL, word))


def _git_hosts(name: str, remote: str) -> list[str]:
    url = remote if name == "origin" and remote else name
    found = re.match(_REMOTE_PATH, url)
    is_a_folder = url.startswith(("/", ".", "~", "file:"))
    return _hosts_in([url]) or ([found[1]] if found else [f"git remote {name}"] * (not is_a_folder))
