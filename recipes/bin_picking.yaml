# Bin picking: a fixed camera over a bin of metal parts.
# `posefall init bin_picking --objects PATH` fits it to your parts. For your own bin, set `container: bin.stl`.

scenes: 500
views: 2  # the camera hardly moves, so more views of a scene add little

objects:
  - {path: "bundled:parts", material: steel}

layout:
  kind: drop
  mix: same  # one kind of part to a scene. For a mix: `mix: any`, and a `count` in each entry of `objects`
  count: [10, 60]
  container:
    size: [0.4, 0.3, 0.15]  # inside
    material: {color: {hue: [190, 240], saturation: [0, 0.8], value: [0.3, 0.7]}, roughness: [0.35, 0.6]}
distractors: null

background: {kind: ground}
lights:
  hdri: {strength: [0.4, 0.9]}
  lamps: {elevation: [50, 88]}

camera:
  size: [800, 600]
  fov: 45
  pose:
    # Above the bin, looking down. The columns are its right, down, forward and position.
    world_from_camera: [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.7], [0, 0, 0, 1]]
    jitter: {position: 0.01, angle: 1}

sensor:
  noise: [0.005, 0.03]
  depth: {}  # writes depth_sensor/ beside the exact depth
