# Five YCB objects, dropped among clutter. The test split is the held-out scenes that PoseCNN is scored on.
# Its paths are those of POSEFALL_DATA, which the benchmarks fill in.
scenes: 400
views: 16
splits: {train: 0.88, val: 0.02, test: 0.1}

objects:
  - {path: meshes/ycbv/003_cracker_box, unit: m}
  - {path: meshes/ycbv/006_mustard_bottle, unit: m}
  - {path: meshes/ycbv/011_banana, unit: m}
  - {path: meshes/ycbv/024_bowl, unit: m}
  - {path: meshes/ycbv/035_power_drill, unit: m}
distractors: {count: [1, 5]}
layout: {kind: drop, count: all}

background:
  - {kind: ground, textures: backgrounds, tile: [0.4, 1.2]}
  - {kind: room, textures: textures}
  - {kind: room}

camera:
  size: [320, 240]
  fov: 45
  sphere: {distance: [0.6, 1.2], elevation: [15, 85]}

renderer: {quality: draft}
