"""One exception for each status of the C library. Each carries the library's message."""


class Error(Exception):
    """The base of every exception that tosart raises."""


class UnpredictableError(Error):
    """A REQUIRE or a level check of the specification failed."""


class InvalidGraphError(Error, ValueError):
    """An ERROR_IF of the specification holds."""


class InvalidFileError(Error, ValueError):
    """The file is damaged, or of another format."""


class InvalidArgumentError(Error, ValueError):
    """The caller's mistake, such as an input of the wrong shape or type."""


class UnsupportedError(Error):
    """A newer file version, an unregistered CUSTOM operator or a missing device."""


class LimitError(Error):
    """The model is past one of its `Limits`."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class FileAccessError(Error, OSError):
    """A file could not be read or written."""


class DeviceError(Error):
    """The OpenCL driver reported a failure."""


class CancelledError(Error):
    """The run was stopped before its end."""


class MismatchError(Error):
    """`Model.check` found a step whose result is not the reference interpreter's."""
