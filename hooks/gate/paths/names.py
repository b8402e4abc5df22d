"""What a name says of how much its bearer matters."""

import re

from .comparing import SAMPLE_ENDINGS


def words(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


_THROWAWAY = words("test tests testing testdb unittest e2e ci tmp temp scratch throwaway smoke fixtures")
_IN_SERVICE = words("prod production prd live staging")
_REGENERABLE = words(
    "node_modules bower_components site-packages venv dist build out target obj coverage htmlcov cache caches pycache",
    "next nuxt output svelte-kit turbo vite angular gradle tox nox terragrunt-cache deriveddata pods generated",
    "tmp temp log logs test-results playwright-report storybook-static",
)
_PRECIOUS_ENDINGS = (".db", ".sqlite", ".sqlite3", ".db3", ".duckdb", ".rdb", ".tfstate", ".tfvars", ".env")
_PRECIOUS_FOLDERS = words(
    "uploads upload user-uploads user_uploads uploaded media attachments backups terraform.tfstate.d",
    "pgdata postgres-data postgres_data mysql-data mysql_data mongo-data db-data db_data pb_data",
)


def is_throwaway(*names: str) -> bool:
    """One of them plainly says so, and none says otherwise."""
    found = {word.lower() for name in names for word in re.findall(r"e2e|[A-Z]?[a-z]+|[A-Z]+", name[:2000])}
    return not _THROWAWAY.isdisjoint(found) and _IN_SERVICE.isdisjoint(found)


def is_regenerable(name: str) -> bool:
    """A folder that a build, an install or a test run makes again."""
    name = name.lower()
    return (
        name.strip("._") in _REGENERABLE
        or name in (".terraform", "_site")
        or name.endswith(("_cache", "-cache", ".egg-info"))
    )


def is_precious_file(name: str) -> bool:
    """Settings with secrets, a database or a state file. A glob counts if it is spelled like one."""
    name = name.lower().rstrip("*")
    is_named = name.endswith(_PRECIOUS_ENDINGS) or name.startswith(".env.") or name in (".envrc", ".dev.vars")
    is_spare = name.endswith((*SAMPLE_ENDINGS, ".bak", ".old", "thumbs.db")) or "cache" in name
    return is_named and not is_spare and not is_throwaway(name)


def is_precious_folder(name: str) -> bool:
    return name.lower() in _PRECIOUS_FOLDERS
