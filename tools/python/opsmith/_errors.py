"""Every refusal is an `Error`, and also the built-in exception that a NumPy user would catch."""


class Error(Exception):
    """Opsmith refused a call, a source or a library."""

    __module__ = "opsmith"


class CompileError(Error, ValueError):
    """A source is wrong. The message has its file, line and column."""

    __module__ = "opsmith"


class CheckError(Error, ValueError):
    """A call's data failed a check or a routine. Unlike a refusal, it may have written."""

    __module__ = "opsmith"


class LinAlgError(CheckError):
    """A matrix is singular, indefinite or not finite, or an iteration did not converge."""

    __module__ = "opsmith"


class GradientError(Error, RuntimeError):
    """A gradient has reached an op that has none. The message says why."""

    __module__ = "opsmith"


class InPlaceGradientError(GradientError, ValueError):
    """A call would write in place while autograd is recording one of its tensors."""


class ArgumentTypeError(Error, TypeError):
    """An argument is missing, or has the wrong kind or dtype."""


class ArgumentValueError(Error, ValueError):
    """An argument has a wrong value, shape or layout."""


class OutOfRangeError(Error, IndexError):
    """An access would leave its tensor."""


class OutOfMemoryError(Error, MemoryError):
    """There is no memory for a result or for scratch."""


class DriverError(Error, RuntimeError):
    """There is no CUDA driver, or it reported an error."""


class MissingLibraryError(Error, OSError):
    """A routine or its library cannot be found."""


# By the numbers of OpsmithStatus.
_BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentTypeError,
    5: OutOfRangeError,
    7: OutOfMemoryError,
    10: CompileError,
    11: Error,
    12: DriverError,
    13: CheckError,
    14: LinAlgError,
    15: MissingLibraryError,
}


def for_status(status: int, message: str) -> Error:
    return _BY_STATUS.get(status, ArgumentValueError)(message)
