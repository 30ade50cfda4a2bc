"""Settings for Cycles and EEVEE, and the choice of device."""

from typing import Any

import bpy

from ..errors import InputError
from .versions import EEVEE, write_multilayer_exr

_GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "ONEAPI", "METAL")


def blender_version() -> str:
    return ".".join(map(str, bpy.app.version))


def blender_program() -> str:
    return bpy.app.binary_path or "the bpy wheel"


def find_gpus() -> tuple[str, list[str]]:
    """The best backend that has a device, and its devices' names."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    built = {backend[0] for backend in preferences.get_device_types(bpy.context)}
    for backend in _GPU_BACKENDS:
        devices = preferences.get_devices_for_type(backend) if backend in built else []
        if names := [device.name for device in devices if device.type == backend]:
            return backend, names
    return "NONE", []


def use_cycles(scene: Any, device: str, gpus: slice = slice(None)) -> str:
    """Returns the device that was taken, in words. `gpus` picks from those of `find_gpus`."""
    _common(scene)
    scene.render.engine = "CYCLES"
    cycles = scene.cycles
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_auto_tile = False
    cycles.adaptive_min_samples = 8
    # The default pattern depends on the sample counts of earlier renders, which would make resumed runs differ.
    cycles.sampling_pattern = "TABULATED_SOBOL"
    cycles.diffuse_bounces, cycles.glossy_bounces, cycles.transmission_bounces = 3, 6, 10
    cycles.transparent_max_bounces = 16
    # Caustics are what speckles a floor beside metal and glass.
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.use_light_tree = False
    backend, names = ("NONE", []) if device == "cpu" else find_gpus()
    if not names:
        if device == "gpu":
            raise InputError("Cycles finds no GPU here; use `auto`, and see `posefall doctor`")
        cycles.device = "CPU"
        return "the CPU"
    preferences = bpy.context.preferences.addons["cycles"].preferences
    preferences.compute_device_type = backend
    own = [entry for entry in preferences.get_devices_for_type(backend) if entry.type == backend]
    chosen = own[gpus]
    for entry in preferences.devices:
        entry.use = entry in chosen
    cycles.device = "GPU"
    return f"{', '.join(entry.name for entry in chosen)} ({backend})"


def use_eevee(scene: Any) -> str:
    """Returns the graphics device, in words. Without a usable one, Blender aborts the process here."""
    _common(scene)
    scene.render.engine = EEVEE
    scene.eevee.use_shadows, scene.eevee.shadow_pool_size = True, "256"
    probe = bpy.data.scenes.new("Posefall probe")
    probe.camera = bpy.data.objects.new("Posefall probe", bpy.data.cameras.new("Posefall probe"))
    # Workbench needs the same OpenGL, and compiles in a fraction of the time.
    probe.render.engine, probe.render.resolution_x, probe.render.resolution_y = "BLENDER_WORKBENCH", 4, 4
    probe.display.render_aa = "OFF"
    bpy.ops.render.render(scene=probe.name)
    bpy.data.batch_remove([probe.camera.data, probe.camera, probe])
    import gpu  # only now is there a device to ask

    name = gpu.platform.renderer_get()
    if "llvmpipe" not in name:
        return name
    # In Mesa 25 this filter gives white specks on a face whose corners all have one texture coordinate.
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"
    return f"{name}, a software driver, where Cycles is faster"


def _common(scene: Any) -> None:
    scene.render.use_compositing = scene.render.use_sequencer = False
    write_multilayer_exr(scene.render.image_settings)
