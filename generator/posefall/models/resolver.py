"""Hands a parser the files that its mesh refers to."""

import io
import re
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
        self._definitions = ""

    def get(self, name: str) -> bytes:
        if len(libraries := re.findall(r"\S.*?\.mtl\b", name, re.IGNORECASE)) > 1:
            return b"\n".join(map(self.get, libraries))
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
            text = content.decode("utf-8-sig", errors="replace")
            # Some exporters give the texture as the ambient map alone.
            text = text if "map_kd" in text.lower() else re.sub("(?i)map_Ka", "map_Kd", text)
            self._definitions += text + "\n"
            return text.encode()
        if path.suffix.lower() not in _NOT_PICTURES:
            try:
                Image.open(io.BytesIO(content)).load()
            except (OSError, SyntaxError, Image.DecompressionBombError):
                self.problems.append(f"{self._mention(name)}: `{name}` is not a readable picture")
                raise
        return content

    def check_material_names(self, obj: bytes) -> None:
        """An OBJ file that names its textured material wrongly, or not at all, would come out bare."""
        if not re.search(r"(?im)^\s*map_Kd", self._definitions) or b"\nvt" not in obj:
            return
        defined = {name.strip() for name in re.findall(r"(?im)^\s*newmtl(.*)", self._definitions)}
        used = [name.strip().decode() for name in re.findall(rb"\nusemtl(.*)", obj)]
        if not used:
            self.problems.append(
                f"{self.mesh_path}: a `usemtl` line for the texture of {self._libraries[0].name} is missing"
            )
        # Blender's two words for faces without a material.
        for name in sorted(set(used) - defined - {"None", "(null)"}):
            self.problems.append(f"{self._mention(name)}: `newmtl {name}` is missing in {self._libraries[0].name}")

    def _mention(self, name: str) -> str:
        """The file and line where `name` stands."""
        for path in (*self._libraries, self.mesh_path):
            content = path.read_bytes()
            if (at := content.find(name.encode())) >= 0:
                return f"{path}, line {len(content[: at + 1].splitlines())}"
        return str(self.mesh_path)
