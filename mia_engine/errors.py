"""The errors whose messages are written for users."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


class NotApplicableError(InputError):
    """An attack cannot run on this model or these records. The message says what would work."""


class RunError(RuntimeError):
    """The work itself went wrong, as when training diverges."""


def explain(error: BaseException) -> str:
    """Why work stopped, for the user."""
    if isinstance(error, InputError | RunError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "TerminatedWorkerError":
        return (
            "A worker process ran out of memory or was killed. Resume the run, or use fewer "
            "records or workers."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written: {error.strerror}. Mend that, then resume."
    return f"Unexpected {type(error).__name__}: {error}"
