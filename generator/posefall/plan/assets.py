"""Every file that a recipe draws on, found and checked before any work."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..cache import digest_of, file_digest
from ..errors import InputError
from ..geometry.poses import invert, transform
from ..models.catalogue import Catalogue, blamed_on, load_catalogue
from ..models.files import find_files
from ..models.material import IMAGE_SUFFIXES
from ..models.reading import MeshFile
from ..models.texture_sets import TextureSet, group_textures
from ..recipe.objects import MOST_INSTANCES
from ..recipe.schema import Recipe

_FARTHEST_IN_OBJECT_SIZES = 1000
_HDRI_SIGNATURES = {".hdr": b"#?", ".exr": b"v/1\x01"}


@dataclass(frozen=True, eq=False)
class Assets:
    catalogue: Catalogue
    hdris: list[Path]
    # One list for each of the recipe's backgrounds.
    textures: list[list[TextureSet]]
    photos: list[list[Path]]

    @property
    def paths(self) -> list[Path]:
        models = [*(item.model for item in self.catalogue.items), *self.catalogue.distractors]
        meshes = [model.source.path for model in models if isinstance(model.source, MeshFile)]
        return meshes + [path for paths in self._pictures().values() for path in paths]

    def _pictures(self) -> dict[str, list[Path]]:
        return {
            "environment maps": self.hdris,
            "textures": [path for sets in self.textures for maps in sets for path in astuple(maps) if path],
            "photographs": [path for paths in self.photos for path in paths],
        }

    def digests(self) -> dict[str, str]:
        """Content hashes, by a name that tells the user what changed."""
        digests = {
            f"object {item.obj_id} ({item.model.name})": item.model.source.digest for item in self.catalogue.items
        }
        if self.catalogue.distractors:
            digests["distractors"] = digest_of([model.source.digest for model in self.catalogue.distractors])
        pictures = self._pictures()
        return digests | {name: digest_of(*map(file_digest, paths)) for name, paths in pictures.items() if paths}


def load_assets(recipe: Recipe) -> Assets:
    with blamed_on(recipe, "lights", "hdri", "path"):
        hdris = find_files(recipe.lights.hdri.path if recipe.lights.hdri else (), tuple(_HDRI_SIGNATURES))
        for path in hdris:
            with path.open("rb") as file:
                if not file.read(4).startswith(_HDRI_SIGNATURES[path.suffix.lower()]):
                    raise InputError(f"{path} is not an environment map; replace or remove it")
    textures, photos = [], []
    for index, background in enumerate(recipe.background):
        with blamed_on(recipe, "background", index, "path"):
            photos.append(_pictures(background.path))
        with blamed_on(recipe, "background", index, "textures"):
            textures.append(group_textures(_pictures(background.textures)))
            if background.textures and not textures[-1]:
                raise InputError("holds no colour map, only normal, roughness or other maps; add one")
    catalogue = load_catalogue(recipe)
    _check_counts(recipe, catalogue)
    _check_fixed_camera(recipe, catalogue)
    return Assets(catalogue, hdris, textures, photos)


def _pictures(paths: tuple[Path, ...]) -> list[Path]:
    files = find_files(paths, IMAGE_SUFFIXES)
    for path in files:
        try:
            Image.open(path).close()
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{path} is not a readable picture; replace or remove it") from error
    return files


def _check_counts(recipe: Recipe, catalogue: Catalogue) -> None:
    own = [recipe.objects[item.entry_index].count for item in catalogue.items]
    shared = own.count(None) if recipe.layout.count == "all" else recipe.layout.count.high * (None in own)
    counts = [shared, *(count.high for count in own if count)]
    most = max(counts) if recipe.layout.mix == "same" else sum(counts)
    if not 0 < most <= MOST_INSTANCES:
        message = f"puts up to {most:g} objects in a scene; choose counts that give from 1 to {MOST_INSTANCES}"
        raise recipe.mistake(("layout", "count"), message)


def _check_fixed_camera(recipe: Recipe, catalogue: Catalogue) -> None:
    if recipe.camera.pose is None:
        return
    origin = transform(invert(np.array(recipe.camera.pose.world_from_camera)), np.zeros(3))
    if np.linalg.norm(origin) > _FARTHEST_IN_OBJECT_SIZES * catalogue.typical_size_m:
        message = f"is {np.linalg.norm(origin):.4g} m from the objects, too far to see them; its position is in metres"
        raise recipe.mistake(("camera", "pose", "world_from_camera"), message)
    if origin[2] < -catalogue.typical_size_m:
        message = "looks away from the objects at the origin; its third column is the direction of view, as in OpenCV"
        raise recipe.mistake(("camera", "pose", "world_from_camera"), message)
