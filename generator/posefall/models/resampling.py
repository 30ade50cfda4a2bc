"""Even coverings of a surface, however unevenly it was triangulated."""

import numpy as np

from ..compiled import kernel
from .mesh import unique_rows


def even_mesh(vertices: np.ndarray, faces: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices on the surface about `spacing` apart, faces between them, and the original face under each vertex."""
    return merged_in_cells(*bisected(vertices[faces], spacing), vertices.min(axis=0), spacing)


def merged_in_cells(
    triangles: np.ndarray, origins: np.ndarray, low: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The even mesh of `bisected` triangles: in each cell of a grid that starts at `low`, their corners become one."""
    corners = triangles.reshape(-1, 3)
    # The odd offset keeps flat faces, which often lie on the box, away from the cells' walls.
    cells = ((corners - low) / spacing + 0.47).astype(np.int64)
    _, cell_of = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)
    means = np.column_stack([np.bincount(cell_of, axis) for axis in corners.T]) / np.bincount(cell_of)[:, None]
    offsets = np.square(corners - means[cell_of]).sum(axis=1)
    least = np.full(len(means), np.inf)
    np.minimum.at(least, cell_of, offsets)
    nearest = np.flatnonzero(offsets == least[cell_of])
    chosen = nearest[np.unique(cell_of[nearest], return_index=True)[1]]
    faces = cell_of.reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    if len(faces):
        faces = faces[unique_rows(np.sort(faces, axis=1))[0]]
    return corners[chosen], faces.astype(np.int32), origins[chosen // 3]


def bisected(triangles: np.ndarray, longest_edge: float) -> tuple[np.ndarray, np.ndarray]:
    """Pieces with no longer edge, and the triangle that each came from."""
    triangles = np.ascontiguousarray(triangles)
    count = _bisect(triangles, longest_edge, np.empty((0, 3, 3)), np.empty(0, np.int32))
    pieces, origins = np.empty((count, 3, 3)), np.empty(count, np.int32)
    _bisect(triangles, longest_edge, pieces, origins)
    return pieces, origins


@kernel
def _bisect(triangles: np.ndarray, longest_edge: float, pieces: np.ndarray, origins: np.ndarray) -> int:
    """Halve longest edges until none is too long. Counts the pieces, and stores those that there is room for."""
    stack = np.empty((128, 3, 3))
    count = 0
    for face in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                stack[0, corner, axis] = triangles[face, corner, axis]
        top = 0
        while top >= 0:
            start, longest = 0, 0.0
            for corner in range(3):
                square = 0.0
                for axis in range(3):
                    square += (stack[top, corner, axis] - stack[top, (corner + 1) % 3, axis]) ** 2
                if square > longest:
                    start, longest = corner, square
            if longest <= longest_edge**2 or top == len(stack) - 1:
                if count < len(pieces):
                    origins[count] = face
                    for corner in range(3):
                        for axis in range(3):
                            pieces[count, corner, axis] = stack[top, corner, axis]
                count += 1
                top -= 1
                continue
            end = (start + 1) % 3
            for axis in range(3):
                for corner in range(3):
                    stack[top + 1, corner, axis] = stack[top, corner, axis]
                middle = (stack[top, start, axis] + stack[top, end, axis]) / 2
                stack[top, start, axis] = middle
                stack[top + 1, end, axis] = middle
            top += 1
    return count
