class OnsiteError(Exception):
    """Something on this machine that the user must change, with the next step."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint
