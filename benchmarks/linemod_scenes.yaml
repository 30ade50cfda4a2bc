# The eight objects of Occluded LINEMOD, standing among other things. The pictures are small and have LINEMOD's focal
# length, so that few pixels are spent on the floor.
# Its paths are those of POSEFALL_DATA, which the benchmarks fill in.
scenes: 400
views: 16
splits: {train: 0.98, val: 0.02}

objects: real/lmo/models
distractors: {path: meshes/ycbv, unit: m, count: [2, 6]}
layout: {kind: upright, count: all, spawn: {radius: [0.16, 0.26]}}

background:
  - {kind: photo, path: backgrounds}
  - {kind: ground, textures: backgrounds, tile: [0.4, 1.2]}
  - {kind: room, textures: textures}
  - {kind: room}
lights:
  hdri: {strength: [0.3, 0.8]}
  lamps: {count: [1, 3], kelvin: [4000, 7500]}

camera:
  size: [352, 288]
  intrinsics: {fx: 572.4, fy: 573.6, cx: 175.5, cy: 143.5}
  sphere: {distance: [0.7, 1.3], elevation: [12, 85], roll: [-45, 45]}

renderer: {quality: draft}
