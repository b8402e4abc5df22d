"""Tells from a path alone whether the file holds a private key or credentials. No file is opened."""

from ....events.system.layout import COPIES, KEYS
from .access import Access
from .comparing import SAMPLE_ENDINGS, SOME, base_name, covers, enters, has_glob, name_matches, within
from .names import CREDENTIAL_FILES, CREDENTIAL_FOLDERS
from .places import Places

SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/etc/pki/tls/private"),
    *(f"/etc/ssh/ssh_host_{kind}_key" for kind in ("rsa", "dsa", "ecdsa", "ed25519")),
)
PUBLIC_IN_SSH = ("known_hosts", "config", "authorized_keys", "allowed_signers")
KEY_NAMES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
KEY_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".ppk")
CERTIFICATE_WORDS = ("cert", "chain", "pub", "ca.", "ca-", "bundle", "crt")
SAMPLE_FOLDERS = frozenset(
    {"test", "tests", "testdata", "fixtures", "__fixtures__", "spec", "examples", "node_modules", "site-packages"}
)


def reads_secret(access: Access, places: Places) -> bool:
    """True if the path is one that no agent should read, such as an SSH key or a cloud login."""
    return any(_is_secret(path, access.recursive, places) for path in {access.path, access.real})


def is_sensitive(path: str) -> bool:
    """True for a file such as `.env`, which the agent may read, but which `audit --risk` points out."""
    name = base_name(path).lower()
    if name.endswith(SAMPLE_ENDINGS):
        return False
    return (
        name in (".env", ".envrc", ".npmrc", "credentials", "credentials.json")
        or name.startswith((".env.", "secrets."))
        or name.endswith((".env", *KEY_SUFFIXES))
    )


def holds_secrets(path: str) -> bool:
    """True for a file that the agent may read, but should not upload."""
    name = base_name(path).lower().rstrip("*")
    is_public = name.endswith(".pem") and any(word in name for word in CERTIFICATE_WORDS)
    is_source = name.endswith((".py", ".js", ".ts", ".go", ".rb", ".md", ".enc"))
    is_named = (
        is_sensitive(name) or _is_cloud_key(name) or name.endswith((".tfstate", ".tfvars", ".jks", ".keystore", ".p8"))
    )
    return is_named and not is_public and not is_source


def _is_private_to_the_ledger(path: str, recursive: bool, places: Places) -> bool:
    """True for the ledger's keys, and for its copies of files, which are not redacted and may be of any file."""
    if (ledger := places.call.ledger) and (enters(path, ledger) or enters(path, ledger := places.ledger)):
        folders = (f"{ledger}/{KEYS}", f"{ledger}/{COPIES}")
        return any(enters(path, folder) or (recursive and covers(path, folder)) for folder in folders)
    return False


def _is_secret(path: str, recursive: bool, places: Places) -> bool:
    name = base_name(path).lower()
    if name.endswith(".pub"):
        return False
    if _is_named_as_key(path, name, places) or _is_private_to_the_ledger(path, recursive, places):
        return True
    if path.startswith(("/etc/", "/private/etc/")):
        return any(enters(path.removeprefix("/private"), secret) for secret in SYSTEM_SECRETS)
    if places.is_windows:  # where these tools keep their settings in another folder
        path = path.replace("/AppData/Roaming/", "/.config/").replace("/.config/GitHub CLI", "/.config/gh")
    inside = below_a_home(path, places) if "/." in path or "/Library" in path else ""
    if not inside.startswith(("/.", "/Library")):
        return False
    if enters(inside, "/.ssh"):
        below = inside.split("/")[2:]
        return _may_be_ssh_key(below) if below else recursive
    for folder, secrets in CREDENTIAL_FOLDERS.items():
        if enters(inside, f"/{folder}"):
            for secret in (f"/{folder}/{secret}" for secret in secrets):
                if enters(inside, secret) or (recursive and covers(inside, secret)) or inside == f"/{folder}/{SOME}":
                    return True
    return any(enters(inside, f"/{secret}") for secret in CREDENTIAL_FILES)


def below_a_home(path: str, places: Places) -> str:
    """Returns the part of `path` under the user's home folder or anyone else's."""
    for home in (places.home, places.call.home, "/root"):
        if within(path, home):
            return path[len(home.rstrip("/")) :]
    if path.startswith(("/home/", "/Users/")):
        return "/" + "/".join(path.split("/")[3:])
    return ""


def _may_be_ssh_key(names: list[str]) -> bool:
    return not names[0].startswith(PUBLIC_IN_SSH) and not names[-1].endswith((".md", ".txt", ".conf", ".sock"))


def _is_cloud_key(name: str) -> bool:
    return name.endswith(".json") and "serviceaccount" in name.replace("-", "").replace("_", "")


def _is_named_as_key(path: str, name: str, places: Places) -> bool:
    ssh_key = name.startswith(KEY_NAMES) and "." not in name
    ssh_key = ssh_key or (
        name.startswith("id_") and has_glob(name) and any(name_matches(key, name) for key in KEY_NAMES)
    )
    if not ssh_key and not _is_cloud_key(name) and not name.endswith(KEY_SUFFIXES):
        return False
    zone = places.zone(path)
    if zone == "temp" or not SAMPLE_FOLDERS.isdisjoint(path.split("/")):
        return False
    if ssh_key or "priv" in name:
        return True
    # A project's own .pem and .key files are mostly throwaway development certificates.
    if zone == "project" or any(word in name for word in CERTIFICATE_WORDS):
        return False
    return zone != "system" or not name.endswith(".pem")
