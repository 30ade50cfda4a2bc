"""The two ways in which Posefall fails on purpose."""


class InputError(Exception):
    """The user's mistake. The message names the cause and the remedy; the command line exits with 2."""


class RunError(Exception):
    """A sound job that could not be finished; the command line exits with 1."""
