"""The files that Slotcast writes for a person to keep, each from a template in its own language."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("slotcast.support"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)


def fill(name: str, **values: object) -> str:
    """Nothing is escaped: the caller quotes each value as that language needs."""
    return _TEMPLATES.get_template(f"{name}.j2").render(values)
