"""Hands a parser the files that its mesh refers to."""

import io
from pathlib import Path

from PIL import Image
from trimesh.resolvers import FilePathResolver

from .sidecars import find_sidecar

_NOT_PICTURES = (".mtl", ".bin")


class Sidecars(FilePathResolver):  # type: ignore[misc]
    """Trimesh carries on without a file that it cannot load, so this notes what was asked for and what failed."""

    def __init__(self, mesh_path: Path) -> None:
        super().__init__(str(mesh_path))
        self.mesh_path = mesh_path
        self.requests: list[tuple[str, str]] = []
        self.problems: list[str] = []
        self._libraries: list[Path] = []

    def get(self, name: str) -> bytes:
        path = None
        # A material library's pictures are relative to the library, which need not lie beside the mesh.
        for folder in (*(library.parent for library in self._libraries), self.mesh_path.parent):
            self.requests.append((str(folder), name))
            if path := find_sidecar(folder, name):
                break
        if path is None:
            self.problems.append(f"{self._mention(name)}: `{name}` is missing")
            raise FileNotFoundError(name)
        content = path.read_bytes()
        if path.suffix.lower() == ".mtl":
            self._libraries.append(path)
            return content.decode("utf-8-sig", errors="replace").encode()
        if path.suffix.lower() not in _NOT_PICTURES:
            try:
                Image.open(io.BytesIO(content)).load()
            except (OSError, SyntaxError, Image.DecompressionBombError):
                self.problems.append(f"{self._mention(name)}: `{name}` is not a readable picture")
                raise
        return content

    def _mention(self, name: str) -> str:
        """The file and line where `name` stands."""
        for path in (*self._libraries, self.mesh_path):
            content = path.read_bytes()
            if (at := content.find(name.encode())) >= 0:
                return f"{path}, line {len(content[: at + 1].splitlines())}"
        return str(self.mesh_path)
