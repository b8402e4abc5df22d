"""Gives a repository one name, such as github.com/org/app, however the URL of its remote is spelled."""

import re

_LOCAL = ("/", ".", "~", "\\", "file:")
# Hosts that serve SSH under another name, and those that ignore the case of a path.
_ALIASES = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "altssh.bitbucket.org": "bitbucket.org"}
_CASELESS = ("github.com", "gitlab.com", "bitbucket.org", "dev.azure.com")


def project_of_remote(url: str) -> str:
    """Returns `host/path`, with no scheme, credentials, port or `.git`. A remote that is a local folder gives ""."""
    url = url.strip()[:2000]
    if url.lower().startswith(_LOCAL) or re.match(r"[A-Za-z]:[\\/](?!/)", url):
        return ""
    _, has_scheme, rest = url.rpartition("://")
    rest = re.split("[?#]", rest.rpartition("@")[2])[0]
    host = r"(\[[^\]]*\]|[^/:]+)"
    found = re.fullmatch(rf"{host}(?::\d*)?/(.*)" if has_scheme else rf"{host}:(.*)", rest)
    if not found:
        return ""
    name = found[1].lower().removeprefix("www.")
    name, path = _ALIASES.get(name, name), found[2].strip("/").removesuffix(".git").rstrip("/")
    if name in ("ssh.dev.azure.com", "dev.azure.com"):
        name, path = "dev.azure.com", path.removeprefix("v3/").replace("/_git/", "/")
    return f"{name}/{path.lower() if name in _CASELESS else path}" if path else ""
