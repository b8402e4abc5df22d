"""Defines `Record`, a frozen dataclass in all but name, because `dataclasses` takes too long to import in a hook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform


class _Empty:
    def __get__(self, *_: object) -> dict[str, Any]:
        return {}


EMPTY: Any = _Empty()
"""The default of a dictionary field. It gives a new dictionary each time, so that no two records share one."""

_set = object.__setattr__


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    """A subclass declares its fields as annotations with defaults, as a frozen dataclass does.

    A record holds only the values that it was given, which keeps its JSON short. It is false if it was given none.
    """

    _fields: ClassVar[frozenset[str]] = frozenset()
    _nested: ClassVar[dict[str, type["Record"]]] = {}
    _listed: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields = cls._fields.union(cls.__annotations__)
        nested = {name: type(default) for name, default in vars(cls).items() if isinstance(default, Record)}
        cls._nested = cls._nested | nested
        listed = {name: shape for name, hint in cls.__annotations__.items() if (shape := _listed_record(hint))}
        cls._listed = cls._listed | listed

    def __init__(self, **values: Any) -> None:
        if not self._fields.issuperset(values):
            raise TypeError(f"{type(self).__name__} has no field {min(values.keys() - self._fields)!r}")
        _set(self, "__dict__", values)

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        """Makes a record from JSON data, which it then owns. A field whose default is a record becomes a record too.

        So does each item of a `Sequence` of records. Unknown names are kept, as a later release may have written them.
        """
        for name, shape in cls._nested.items():
            if name in values:
                values[name] = shape.of(values[name])
        for name, shape in cls._listed.items():
            if name in values:
                values[name] = [shape.of(dict(item)) for item in values[name]]
        record = cls.__new__(cls)
        _set(record, "__dict__", values)
        return record

    def __eq__(self, other: object) -> bool:
        if type(self) is not type(other):
            return NotImplemented
        ours, theirs = vars(self), vars(other)
        return ours == theirs or all(getattr(self, name, ...) == getattr(other, name, ...) for name in ours | theirs)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Use `replace` to make a changed copy.")

    def __bool__(self) -> bool:
        return bool(self.__dict__)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.__dict__})"


def _listed_record(hint: Any) -> type[Record] | None:
    """Returns `Shape` for the annotation `Sequence[Shape]`, if that is a record."""
    item = hint.__args__[0] if getattr(hint, "__origin__", None) is Sequence else None
    return item if isinstance(item, type) and issubclass(item, Record) else None


def as_json(value: Any) -> Any:
    """Turns a record, and any record or list of records inside it, into JSON data."""
    if isinstance(value, Record):
        return {name: as_json(inner) for name, inner in vars(value).items()}
    is_listed = isinstance(value, list) and value and isinstance(value[0], Record)
    return list(map(as_json, value)) if is_listed else value


if TYPE_CHECKING:
    # Under these names, mypy checks the names and types of the values against the record's fields.
    from dataclasses import replace as filled
    from dataclasses import replace as replace
else:

    def replace(record: Record, /, **changes: Any) -> Record:
        """Returns a copy of the record with these values, or the record itself if it already has them."""
        values = None
        for name, value in changes.items():
            if (held := getattr(record, name)) is not value and held != value:
                values = record.__dict__.copy() if values is None else values
                values[name] = value
        if values is None:
            return record
        changed = object.__new__(type(record))
        _set(changed, "__dict__", values)
        return changed

    def filled(record: Record, /, **values: Any) -> Record:
        """Like `replace`, but it sets only the fields that are still empty."""
        lacking = {name: value for name, value in values.items() if value and not getattr(record, name)}
        return replace(record, **lacking) if lacking else record


__all__ = ["EMPTY", "Record", "as_json", "filled", "replace"]
