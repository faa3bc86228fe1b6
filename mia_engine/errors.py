"""The errors whose messages are written for users."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


class NotApplicableError(InputError):
    """An attack cannot run on this model or these records. The message says what would work."""


class RunError(RuntimeError):
    """The work itself went wrong, as when training diverges."""
