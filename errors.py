"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """A file or setting that cannot be used. The message is one line that names the cause and the cure."""


class UnscorableError(InputError):
    """A sound file whose picture has no balls that can be followed. A reward gives it the lowest value."""
