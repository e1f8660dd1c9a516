"""The versioned AES-256-GCM keys under which owners' credentials are stored."""

import os
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from slotcast.support import secrets
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, PermanentError, Problem, WaitError
from slotcast.support.settings import Settings

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

VARIABLE = "SLOTCAST_KEYRING"
ENTRY = re.compile(r"v([0-9]{1,6}):([A-Za-z0-9+/_-]{43})=?")
NONCE_BYTES = 12


class KeyringError(WaitError):
    """A stored value cannot be opened. Jobs wait, so that mending the keyring in time costs no slot."""


class KeyMissing(KeyringError):
    def __init__(self, key_id: str, what: str) -> None:
        super().__init__(
            Note(
                f"Keyring key {key_id} is missing, so {what} cannot be opened. "
                f"Add it to {VARIABLE} on every machine, or store the keys again.",
                Step.SET_KEY("NAME"),
            )
        )
        self.key_id = key_id


@dataclass(frozen=True)
class Keyring:
    keys: dict[str, bytes] = field(repr=False)  # by id; the first is the active one
    settings: Settings

    @staticmethod
    def load(settings: Settings) -> "Keyring":
        """The variable's keys, then the local file's, which stay readable until a rotation has replaced them."""
        keys, path = _parse(settings.slotcast_keyring or "", VARIABLE), _file(settings)
        try:
            keys |= _parse(path.read_text("ascii", "replace"), str(path))
        except OSError as error:
            if not (keys or settings.database_url or isinstance(error, FileNotFoundError)):
                raise KeyringError(f"Cannot read the keyring {path}: {error.strerror}. Check its owner.") from None
        return Keyring(keys, settings)

    def new_entry(self) -> str:
        version = max((int(key_id[1:].partition("-")[0]) for key_id in self.keys), default=0) + 1
        return f"v{version}:{b64encode(os.urandom(32), b'-_').decode().rstrip('=')}"

    def active(self) -> tuple[str, bytes]:
        """The key for new writes. On SQLite, which means one machine, the first write makes one in a private file."""
        if self.settings.database_url and not self.settings.slotcast_keyring:
            raise PermanentError(
                f"{VARIABLE} is not set, and every machine that shares the database needs the same one. "
                "`slotcast keys new` makes it."
            )
        if not self.keys:
            _create(_file(self.settings), self.new_entry())
        return next(iter((self.keys or Keyring.load(self.settings).keys).items()))

    def seal(self, owner: str, name: str, value: str) -> tuple[str, str]:
        """The active key's id, and the value encrypted so that it opens for this owner and name alone."""
        (key_id, key), nonce = self.active(), os.urandom(NONCE_BYTES)
        return key_id, b64encode(nonce + _cipher(key).encrypt(nonce, value.encode(), _place(owner, name))).decode()

    def open(self, owner: str, name: str, key_id: str, sealed: str) -> str:
        from cryptography.exceptions import InvalidTag

        if key_id not in self.keys:
            raise KeyMissing(key_id, f"the stored {name}")
        try:
            data = b64decode(sealed)
            nonce, ciphertext = data[:NONCE_BYTES], data[NONCE_BYTES:]
            return _cipher(self.keys[key_id]).decrypt(nonce, ciphertext, _place(owner, name)).decode()
        except (InvalidTag, ValueError):
            raise KeyringError(Note(f"The stored {name} is damaged. Store it again.", Step.SET_KEY(name))) from None


def _cipher(key: bytes) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(key)


def _place(owner: str, name: str) -> bytes:
    return f"{owner}\n{name}".encode()


def _file(settings: Settings) -> Path:
    return settings.slotcast_home / "keyring"


def _parse(text: str, source: str) -> dict[str, bytes]:
    """An id ends in the key's fingerprint, so that another key under the same version counts as missing."""
    keys = {}
    for place, entry in enumerate(text.replace(",", " ").split(), 1):
        if not (match := ENTRY.fullmatch(entry)):
            raise InputError([Problem(source, f"entry {place} is not a key as `slotcast keys new` prints it")])
        secrets.register(match[2])
        key = b64decode(match[2] + "=", b"-_")
        keys[f"v{match[1]}-{sha256(key).hexdigest()[:8]}"] = key
    return keys


def _create(path: Path, entry: str) -> None:
    """Write the key file whole and private. If several processes race, the first one's file is kept."""
    try:
        with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(entry + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    except OSError as error:
        raise PermanentError(f"Cannot write the keyring {path}: {error.strerror}. Set {VARIABLE} instead.") from None
    if not path.stat().st_size:
        raise PermanentError(f"The keyring {path} is empty. Put its key back, or delete the file.")
