"""Every file that a recipe draws on, found and checked."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from ..cache import digest_of, file_digest
from ..geometry.camera import Camera
from ..models.catalogue import Catalogue
from ..models.environment import Environment
from ..models.reading import MeshFile
from ..models.texture_sets import TextureSet
from .scene import Photo
from .schedule import Schedule


@dataclass(frozen=True, eq=False)
class RealView:
    """A photograph, and the true poses in it of the recipe's objects."""

    photo: Path
    camera: Camera
    obj_ids: tuple[int, ...]
    camera_from_models: np.ndarray


@dataclass(frozen=True, eq=False)
class Assets:
    catalogue: Catalogue
    hdris: list[Path]
    # One list for each of the recipe's backgrounds.
    textures: list[list[TextureSet]]
    photos: list[list[Photo]]
    schedule: Schedule
    replayed: dict[int, dict[int, RealView]]  # by scene and image id

    @property
    def paths(self) -> list[Path]:
        models = [
            *(item.model for item in self.catalogue.items),
            *self.catalogue.distractors,
            *self.catalogue.containers,
        ]
        meshes = [model.source.path for model in models if isinstance(model.source, MeshFile)]
        pictures = [path for paths in self.pictures().values() for path in paths]
        return meshes + pictures + [environment.path for environment in self._environments()]

    def _environments(self) -> list[Environment]:
        settings = [setting for settings in self.schedule.settings.values() for setting in settings]
        return list(dict.fromkeys(setting.location.environment for setting in settings if setting.location))

    def _real_views(self) -> list[RealView]:
        return [view for views in self.replayed.values() for view in views.values()]

    def pictures(self) -> dict[str, list[Path]]:
        return {
            "environment maps": self.hdris,
            "textures": [path for sets in self.textures for maps in sets for path in astuple(maps) if path],
            "photographs": [photo.path for photos in self.photos for photo in photos],
            "the replayed photographs": [view.photo for view in self._real_views()],
        }

    def digests(self) -> dict[str, str]:
        """Content hashes, by a name that tells the user what changed."""
        digests = {
            f"object {item.obj_id} ({item.model.name})": item.model.source.digest for item in self.catalogue.items
        }
        lists = {
            "distractors": [model.source.digest for model in self.catalogue.distractors],
            "the container": [model.source.digest for model in self.catalogue.containers],
            "environments": [environment.digest for environment in self._environments()],
            "the photographs' poses": [photo.covered for photos in self.photos for photo in photos if photo.covered],
            "the replayed poses": [
                (view.camera, view.obj_ids, view.camera_from_models.round(9).tolist()) for view in self._real_views()
            ],
        }
        lists |= {name: list(map(file_digest, paths)) for name, paths in self.pictures().items()}
        return digests | {name: digest_of(parts) for name, parts in lists.items() if parts}
