# The speed benchmark's scene: the 21 YCB objects dropped in a wooden room, under a ceiling light and a lamp.
# Its paths are those of POSEFALL_DATA, which the benchmarks fill in.
scenes: 1
views: 25
splits: {train: 1}

objects:
  path: meshes/ycbv
  unit: m
  material: {roughness: 1, specular: 0}  # what Blender's importer makes of these files, and so what the peer renders
distractors: null
layout:
  count: all
  spawn: {radius: 0.28, height: 0.5}

background:
  kind: room
  textures: textures/WoodFloor043/*Color.jpg
  size: 4
  height: 4
  tile: 4
  roughness: 0.5
lights:
  hdri: null
  ambient: 0.05
  ceiling: {size: 6, height: 10, strength: 0.415}
  lamps: {count: 1, kelvin: 6500, strength: 1.57, azimuth: 130, elevation: 52, distance: 1.27, angle: 22.7}  # 100 W
  exposure: 0.3  # brings the mean grey level up to that of the peer, whose tone curve is another

camera:
  size: [640, 480]
  intrinsics: {fx: 1066.8, fy: 1067.5, cx: 313.0, cy: 241.3}
  sphere: {distance: [0.61, 1.24], elevation: [5, 89], roll: [-180, 180], aim: origin}
