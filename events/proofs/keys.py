"""Loads the ledger's Ed25519 signing keys. Each is a file that only its owner can read, created when first needed."""

import os

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ..system.errors import FileError, LedgerError
from ..system.files import FileLock, read_bytes, write_atomically
from ..system.home import Home
from ..system.layout import KEYS


def key_path(home: Home, name: str) -> str:
    return home.path(KEYS, f"{name}.key")


def private_key(home: Home, name: str) -> Ed25519PrivateKey:
    home.make(KEYS)
    path = key_path(home, name)
    if not os.path.exists(path):
        with FileLock(f"{path}.lock"):
            if not os.path.exists(path):
                form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
                write_atomically(path, Ed25519PrivateKey.generate().private_bytes(*form), sync=True)
    if os.name == "posix" and os.stat(path).st_mode & 0o077:
        raise LedgerError(f"Other users may read {path}. Run `chmod 600` on it, or delete it if they may have.")
    try:
        key = serialization.load_pem_private_key(read_bytes(path), None)
    except (ValueError, TypeError, FileError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise LedgerError(f"{path} holds no Ed25519 key. Put its copy back, or delete it to get a new key.")
    return key
