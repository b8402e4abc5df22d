"""Decides which fields of a JSON object hold secrets, by their own names or those beside them, and redacts them."""

from collections.abc import Mapping
from typing import Any

from .names import Kind, kind_of
from .values import REDACTED, is_no_secret, is_secret_literal

VALUE_FIELDS = ("value", "Value")
_NAME_FIELDS = ("name", "Name", "key", "Key", "keyName")
_ALWAYS_SECRET = ("authorization", "credential", "credentials", "_pass", "_pwd", "api_keys", "apikeys")


def kind_of_field(name: str) -> Kind:
    """Like `kind_of`, but some names that are doubtful in text are sure here, since a field's value is a literal."""
    kind = kind_of(name)
    return "secret" if kind and name.lower().endswith(_ALWAYS_SECRET) else kind


def holds_a_secret_value(fields: Mapping[str, object], own_name: str = "") -> bool:
    """True if this object's field `value` is a secret, as in a parameter store, a vault or a list of variables."""
    address, value = fields.get("id"), fields.get("value", fields.get("Value"))
    if fields.get("sensitive") is True or "SecureString" in (fields.get("Type"), fields.get("type")):
        return True
    if type(address) is str and address.startswith("https://") and "/secrets/" in address:
        return True
    names = (own_name, *(fields.get(key) for key in _NAME_FIELDS))
    kinds = [kind_of_field(name.rpartition("/")[2]) for name in names if type(name) is str]
    return any(kind in ("password", "secret") or (type(value) is str and _is_secret(value, kind)) for kind in kinds)


def is_secret_header(name: str) -> bool:
    """True if the name starts a pair such as `["X-Api-Key", "..."]`, and not a list such as `["password", "id"]`."""
    return name[:2] in ("X-", "x-", "Au", "au") and " " not in name and kind_of_field(name) in ("password", "secret")


def without_secret(value: Any, kind: Kind) -> Any:
    """Returns the value of a field of that kind, with any secret in it redacted."""
    if type(value) is list:
        return [item if type(item) is list else without_secret(item, kind) for item in value]
    if type(value) is dict:
        inner = [key for key in (*VALUE_FIELDS, "pass") if type(value.get(key)) is str]
        return value | {key: without_secret(value[key], kind) for key in inner}
    if type(value) is int and kind in ("password", "secret"):  # under other names, a small number is a count
        return REDACTED if abs(value) >= (1000 if kind == "password" else 10**11) else value
    return REDACTED if type(value) is str and _is_secret(value, kind) else value


def _is_secret(value: str, kind: Kind) -> bool:
    return bool(value) and not is_no_secret(value) if kind in ("password", "secret") else is_secret_literal(value, kind)
