"""Converts settings between the named tuples that declare them and the JSON data that is cached."""

from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")


def build(shape: type[T], data: Any) -> T:
    """Turns validated JSON data back into the named tuples of `shape`."""
    built: Any = data
    if hasattr(shape, "_fields"):
        fields = shape.__annotations__
        built = shape(**{name: build(fields[name], value) for name, value in (data or {}).items() if name in fields})
    elif get_origin(shape) is tuple:
        built = tuple(build(get_args(shape)[0], item) for item in data)
    elif get_origin(shape) is dict:
        built = {name: build(get_args(shape)[1], item) for name, item in (data or {}).items()}
    return built  # type: ignore[no-any-return]


def as_data(value: Any) -> Any:
    """Turns named tuples into JSON data."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: as_data(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [as_data(item) for item in value]
    return value
