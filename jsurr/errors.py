"""The errors that jsurr raises. Each says what was found, where, and what to do."""


class JsurrError(ValueError):
    """A bad argument, setting or file."""


class FitError(JsurrError):
    """A model that cannot be fitted to the given runs."""
