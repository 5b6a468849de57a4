"""The root of every error that is the user's to fix."""


class RulesysError(ValueError):
    """Input that cannot be used. The message names the place and the cause."""
