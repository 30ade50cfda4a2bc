"""Which of a recipe's keys the panel shows, and where. Their kinds, limits and tooltips come from its schema."""

from typing import Any, NamedTuple


class Setting(NamedTuple):
    key: str
    label: str
    start: Any = None  # what it is first set to when it is turned on, unless the scene has a fitted value
    unset: str = ""  # for a choice that may be left out: what that is called


PAGES = {
    "Objects": [
        Setting("objects.path", "Models"),
        Setting("objects.unit", "Unit", unset="Automatic"),
        Setting("objects.material", "Material", unset="From the File"),
        Setting("distractors", "Distractors"),
        Setting("distractors.count", "Count"),
    ],
    "Layout": [
        Setting("layout.kind", "Kind"),
        Setting("layout.count", "Count"),
        Setting("layout.mix", "Mix"),
        Setting("layout.spawn.radius", "Spawn Radius", start=0.1),
        Setting("layout.spawn.height", "Spawn Height", start=0.2),
        Setting("layout.capture.falling", "While Falling"),
        Setting("layout.capture.falling.rate", "Rate"),
        Setting("layout.capture.falling.seconds", "Seconds"),
        Setting("layout.container", "Bin", start={"size": [0.4, 0.3, 0.15]}),
        Setting("layout.container.size", "Inner Size", start=[0.4, 0.3, 0.15]),
        Setting("layout.per_object", "Crops per Object"),
        Setting("layout.dataset", "Dataset"),
    ],
    "Background": [
        Setting("background.kind", "Kind"),
        Setting("background.path", "Files"),
        Setting("background.textures", "Textures"),
        Setting("background.light", "Own Light"),
    ],
    "Lights": [
        Setting("lights.hdri", "Environment Map"),
        Setting("lights.hdri.path", "Files"),
        Setting("lights.hdri.strength", "Strength"),
        Setting("lights.lamps", "Lamps"),
        Setting("lights.lamps.count", "Count"),
        Setting("lights.lamps.strength", "Strength"),
        Setting("lights.lamps.kelvin", "Kelvin"),
        Setting("lights.exposure", "Exposure"),
    ],
    "Camera": [
        Setting("camera.calibration", "Calibration"),
        Setting("camera.images", "Images"),
        Setting("camera.size", "Size", start=[960, 540]),
        Setting("camera.fov", "Field of View"),
        Setting("camera.sphere.azimuth", "Azimuth"),
        Setting("camera.sphere.elevation", "Elevation"),
        Setting("camera.sphere.distance", "Distance", start=[0.5, 1.5]),
        Setting("camera.sphere.roll", "Roll"),
        Setting("camera.sphere.sampling", "Sampling"),
        Setting("camera.stereo", "Stereo"),
        Setting("camera.stereo.baseline", "Baseline", start=0.06),
    ],
    "Sensor": [
        Setting("sensor.noise", "Noise"),
        Setting("sensor.blur", "Blur"),
        Setting("sensor.white_balance", "White Balance"),
        Setting("sensor.vignetting", "Vignetting"),
        Setting("sensor.depth", "Sensor Depth"),
    ],
    "Dataset": [
        Setting("scenes", "Scenes"),
        Setting("views", "Views"),
        Setting("renderer.engine", "Engine"),
        Setting("renderer.quality", "Quality"),
        Setting("output.image", "Pictures"),
        Setting("output.formats", "Formats"),
    ],
}
SEED = Setting("seed", "Seed")
ALL = [SEED, *(setting for page in PAGES.values() for setting in page)]
KEYS = [setting.key for setting in ALL]
