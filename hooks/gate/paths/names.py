"""Guesses from its name alone whether a file, folder or database is worth protecting, and lists credentials' names."""

import re

from .comparing import SAMPLE_ENDINGS


def words(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


CREDENTIAL_FOLDERS = {
    ".aws": ("credentials", "sso/cache", "cli/cache"),
    ".azure": ("accessTokens.json", "msal_token_cache.json", "msal_token_cache.bin", "service_principal_entries.json"),
    ".config/gcloud": (
        "application_default_credentials.json",
        "credentials.db",
        "access_tokens.db",
        "legacy_credentials",
    ),
    ".config/gh": ("hosts.yml",),
    ".config/doctl": ("config.yaml",),
    ".config/rclone": ("rclone.conf",),
    ".config/sops": ("age",),
    ".docker": ("config.json",),
    ".gnupg": ("private-keys-v1.d", "secring.gpg"),
    ".kube": ("config",),
    ".oci": ("sessions",),
    ".terraform.d": ("credentials.tfrc.json",),
}
"""Folders under the home folder, with the secrets in each. Copying or searching one whole reads its secrets too."""
CREDENTIAL_FILES = (
    *(".netrc", ".git-credentials", ".config/git/credentials", ".npmrc", ".pypirc", ".pgpass", ".vault-token"),
    *(".s3cfg", ".boto", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"),
    *(".password-store", "Library/Keychains"),
)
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
    """True if one of the names has a word such as "test" or "tmp", and none has one such as "prod"."""
    found = {word.lower() for name in names for word in re.findall(r"e2e|[A-Z]?[a-z]+|[A-Z]+", name[:2000])}
    return not _THROWAWAY.isdisjoint(found) and _IN_SERVICE.isdisjoint(found)


def is_regenerable(name: str) -> bool:
    """True for a folder that a build, an install or a test run makes again."""
    name = name.lower()
    return (
        name.strip("._") in _REGENERABLE
        or name in (".terraform", "_site")
        or name.endswith(("_cache", "-cache", ".egg-info"))
    )


def is_precious_file(name: str) -> bool:
    """True for settings with secrets, a database or a state file. A glob such as `*.db` counts too."""
    name = name.lower().rstrip("*")
    is_named = name.endswith(_PRECIOUS_ENDINGS) or name.startswith(".env.") or name in (".envrc", ".dev.vars")
    is_spare = name.endswith((*SAMPLE_ENDINGS, ".bak", ".old", "thumbs.db")) or "cache" in name
    return is_named and not is_spare and not is_throwaway(name)


def is_precious_folder(name: str) -> bool:
    return name.lower() in _PRECIOUS_FOLDERS
