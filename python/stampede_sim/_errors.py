"""What the package raises and warns of."""


class StampedeError(ValueError):
    """Bad input, or output that cannot be written. `key` is the scenario's key at fault, if there is one."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(f"{key}: {message}" if key and key not in message else message)
        self.key = key


class StampedeWarning(UserWarning):
    """Something that may be a mistake, such as a value in the scenario that acts on nothing."""
