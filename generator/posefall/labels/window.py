"""Rectangles of pixels."""

from typing import NamedTuple

from ..geometry.camera import Camera


class Window(NamedTuple):
    """A rectangle of pixels, which may reach outside the image. Its right and bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def clipped(self, other: "Window") -> "Window":
        left, top = min(max(self.left, other.left), other.right), min(max(self.top, other.top), other.bottom)
        return Window(left, top, max(min(self.right, other.right), left), max(min(self.bottom, other.bottom), top))

    def grown(self, margin: int) -> "Window":
        return Window(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def joined(self, other: "Window") -> "Window":
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Window(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def within(self, outer: "Window") -> tuple[slice, slice]:
        """Where this lies in an array that covers `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.shape[0]), slice(left, left + self.shape[1])


def image_window(camera: Camera) -> Window:
    return Window(0, 0, camera.width, camera.height)
