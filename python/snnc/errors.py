"""The exceptions of the package."""


class Error(Exception):
    """The base of all that snnc raises."""


class ToolchainError(Error):
    """A compiler, a driver or a device is missing or does not work."""
