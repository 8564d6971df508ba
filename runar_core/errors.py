"""The failure that a front end shows as one line."""


class RunarError(Exception):
    """Its message is one line with the cause and the next step, and holds no secret."""
