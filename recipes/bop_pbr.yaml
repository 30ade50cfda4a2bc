# The set-up of the BOP challenge's training images: objects and clutter dropped into a textured
# room under a ceiling light and a lamp, seen from a shell of cameras at any roll.
# For a BOP dataset's objects and camera: --set objects=path/to/ycbv/models, and its K under `camera`.

scenes: 2000
views: 25
splits: {train: 1}

objects:
  - bundled:household

layout:
  kind: drop
  count: [8, 20]
  spawn: {radius: [0.2, 0.3], height: 0.5}
distractors: {count: [4, 9]}

background:
  kind: room
  size: 4
  height: 4
  # BOP uses ambientCG's materials: --set background.textures=path/to/textures
lights:
  hdri: null
  ambient: 0.1
  ceiling: {size: 6, height: 10, strength: [0.25, 0.55]}
  lamps: {count: 1, strength: [0.4, 1.3], kelvin: [3000, 10000], elevation: [5, 89], distance: [1, 1.5], angle: [5, 25]}

camera:
  size: [640, 480]
  intrinsics: {fx: 1066.778, fy: 1067.487, cx: 312.9869, cy: 241.3109}  # YCB-Video's
  sphere: {distance: [0.61, 1.24], elevation: [5, 89], roll: [-180, 180]}
