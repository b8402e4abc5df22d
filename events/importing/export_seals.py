"""Checks the seal of an export that is being imported: the signature, on its last line, over all of its lines."""

import os
from collections.abc import Iterable
from hashlib import sha256

from ..proofs.keys import key_path, private_key
from ..proofs.notes import Untrue, opened, parse_key, public_of, text_of
from ..proofs.signing import seal_text
from ..store.exchange import as_line
from ..system.errors import UsageError
from ..system.home import Home
from ..system.text import Json

_MARKS_OF_SIGNING = ("signer", "checkpoint", "proof", "seal")


class Seal:
    """Hashes an export's lines as `see` is given them. `signer` then tells whose key signed that hash."""

    def __init__(self) -> None:
        self._digest = sha256()
        self._was_signed = False
        self._named_key = ""
        self.note = ""
        """The seal of the last line so far, or "" if that has none."""

    def see(self, line: Json) -> None:
        self._was_signed |= any(name in line for name in _MARKS_OF_SIGNING)
        self._named_key = self._named_key or str(line.get("signer", ""))
        if self.note:
            raise Untrue("lines follow its seal")
        self.note = str(line.get("seal", ""))
        sealed = {name: value for name, value in line.items() if name != "seal"}
        self._digest.update(f"{as_line(sealed)}\n".encode("utf-8", "replace"))

    def signer(self, known_keys: Iterable[str]) -> str | None:
        """Returns the key that made the seal. None if there is no seal, or its key is neither named nor known.

        Raises Untrue if the seal is broken.
        """
        if not self.note:
            if self._was_signed:
                raise Untrue("it was signed, but its end, with the seal, is cut off")
            return None
        if text_of(self.note) != seal_text("export", self._digest.hexdigest()):
            raise Untrue("lines were changed, added, dropped or moved since it was sealed")
        for key in [self._named_key] if self._named_key else known_keys:
            try:
                opened(self.note, parse_key(key))
            except (Untrue, UsageError):
                continue
            return parse_key(key).named()
        if self._named_key:
            raise Untrue("the key that it names did not make it")
        return None


def own_key(home: Home) -> str | None:
    exists = os.path.exists(key_path(home, "signing"))
    return public_of(private_key(home, "signing")).named() if exists else None
