"""Validates a PostgreSQL URL, since the driver's errors would quote its password, and gives a form safe to print."""

import re

from ..system.errors import UsageError

NO_DRIVER = "PostgreSQL needs an extra. In Hookledger's clone, run `pipx install --force '.[postgres]'`."
UNUSABLE_URL = (
    "That is not a usable PostgreSQL URL. Write postgresql://USER@HOST:PORT/DATABASE, "
    "and percent-encode any @ / ? & % or space in a name or password."
)
_LONGEST = 4096
_HOST = r"(?:\[[^\[\]/?@]*\]|[^\[\]/?@:,]*)(?::[0-9]{1,5})?"
_URL = (
    r"(?i:postgres(?:ql)?(?:\+psycopg)?)://"
    r"(?:(?P<user>[^/?@:]*)(?::(?P<password>[^/?@]*))?@)?"
    rf"(?P<place>{_HOST}(?:,{_HOST})*(?:/[^/?@]*)?)(?:\?[^@]*)?"
)


def _parse(url: str) -> re.Match[str]:
    url = url.strip()
    found = re.fullmatch(_URL, url) if len(url) <= _LONGEST and url.isprintable() else None
    if not found or re.search("%(?![0-9A-Fa-f]{2})|%00", url):
        raise UsageError(UNUSABLE_URL)
    return found


def driver_url(url: str) -> str:
    return "postgresql://" + _parse(url)[0].partition("://")[2]


def shown(url: str) -> str:
    """Returns the URL without its password, and without its parameters, which may hold one too."""
    found = _parse(url)
    return f"postgresql://{found['user'] + '@' if found['user'] else ''}{found['place']}"
