"""The one exception that is shown to users as a message rather than a traceback."""


class UserError(Exception):
    """Bad input or a bad environment. The text names the thing, the cause and the next step."""
