"""The errors whose messages are written for users."""

import errno

CRASHED = (
    "A library crashed while working on this run. If you gave a model file, it may be damaged, "
    "or saved by another version of its library."
)
DISK_FULL = "The disk is full. Free some space, as `mia cache --clear` does, and try again."


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


class NotApplicableError(InputError):
    """An attack cannot run on this model or these records. The message says what would work."""


class RunError(RuntimeError):
    """The work itself went wrong, as when training diverges."""


class ClusterError(Exception):
    """The cluster failed. No attack is to blame, so the whole run stops, and can be resumed."""


def explain(error: BaseException) -> str:
    """Why work stopped, for the user."""
    if isinstance(error, InputError | RunError | ClusterError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "TerminatedWorkerError":
        if any(signal in str(error) for signal in ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL")):
            return CRASHED
        return (
            "A worker process ran out of memory or was killed. Resume the run, or use fewer "
            "records or workers."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written: {error.strerror}. Mend that, and try again."
    return f"Unexpected {type(error).__name__}: {error}"
