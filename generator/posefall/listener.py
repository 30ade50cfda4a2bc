"""How a job tells its caller what it is doing."""


class Listener:
    """Silent; subclass it to show something."""

    def say(self, message: str) -> None:
        pass

    def progress(self, frames_done: int, frames_total: int) -> None:
        pass


SILENT = Listener()
