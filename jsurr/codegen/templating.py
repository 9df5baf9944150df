"""The templates that ship with a package."""

import jinja2


def templates_of(package: str) -> jinja2.Environment:
    """Whatever goes into an HTML one is escaped."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
