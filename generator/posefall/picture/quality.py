"""What each `quality` spends. docs/speed.md has what each achieves."""

from dataclasses import dataclass, replace

from ..geometry.camera import Camera

# A picture's surfaces are sampled this many times along each side of a pixel.
SAMPLES_PER_SIDE = 3
# With this many pictures of one still scene, what they share makes up for fewer samples in each.
_WELL_SHARED = 16
_MOST_SHARING = 32
# Their light is held in memory together, at 27 bytes a point.
_MOST_SHARED_POINTS = 13_000_000


@dataclass(frozen=True)
class Quality:
    pitch: int  # light is traced at every so many surface samples
    lone_samples: int
    shared_samples: int
    shiny_samples: int
    eevee_samples: int
    denoiser: str
    half_size_sheen: bool
    crop_pitch: int
    crop_tiles: int  # how many of a scene's crops Cycles traces, for all of them to share

    def for_crops(self) -> "Quality":
        return replace(self, pitch=self.crop_pitch, eevee_samples=max(self.eevee_samples // 2, 1))

    def light_camera(self, camera: Camera) -> Camera:
        """Its pixel centres are the surface samples `pitch // 2`, `pitch // 2 + pitch` and so on."""
        fine, pitch, first = surface_camera(camera), self.pitch, self.pitch // 2
        width, height = (len(range(first, side, pitch)) for side in (fine.width, fine.height))
        return Camera(
            width, height, fine.fx / pitch, fine.fy / pitch, (fine.cx - first) / pitch, (fine.cy - first) / pitch
        )

    def most_sharing(self, camera: Camera) -> int:
        light = self.light_camera(camera)
        return min(max(_MOST_SHARED_POINTS // (light.width * light.height), 1), _MOST_SHARING)

    def light_samples(self, sharing: int) -> int:
        return self.shared_samples if sharing >= _WELL_SHARED else self.lone_samples


def surface_camera(camera: Camera) -> Camera:
    return camera.resized(camera.width * SAMPLES_PER_SIDE, camera.height * SAMPLES_PER_SIDE)


QUALITIES = {
    "draft": Quality(6, 2, 1, 8, 1, denoiser="fast", half_size_sheen=True, crop_pitch=9, crop_tiles=12),
    "standard": Quality(3, 2, 1, 28, 2, denoiser="fast", half_size_sheen=True, crop_pitch=6, crop_tiles=20),
    "reference": Quality(3, 10, 6, 128, 16, denoiser="balanced", half_size_sheen=False, crop_pitch=3, crop_tiles=64),
}
