# The Falling Things dataset, its first part: one object at a time, photographed as it falls.
# For the paper's own objects: --set objects=path/to/ycb

scenes: 1575  # of 20 stereo pairs each. With 21 objects, each is dropped five times at each of the 15 locations
# To hold out places instead: {test: {locations: [forest]}}, or {test: {locations: [island, steps, log]}}
splits: {train: 0.8, val: 0.2}

objects:
  - bundled:household

layout:
  kind: drop
  count: 1
  mix: same  # the objects take turns
  spawn: {radius: 0.05, height: 0.10}
  capture: {falling: {rate: 10, seconds: 2}}
distractors: null

background:
  kind: blend
  path: bundled:environments  # a kitchen, a stone temple and a forest floor, with five locations each
  light: {log: [0.12, 3]}  # from very dark to very bright
lights:
  lamps: {count: [0, 1], strength: {log: [0.02, 0.5]}, kelvin: [2500, 8000]}
  exposure: [-0.3, 0.3]

camera:
  size: [960, 540]
  fov: 64  # a focal length of 768.2 pixels
  stereo: {baseline: 0.06}
  sphere: {azimuth: [-120, 120], elevation: [5, 85], distance: [0.5, 1.5], sampling: angles, aim: origin}

output:
  formats: [bop, coco, fat]
  image: png  # DOPE finds only PNG, and fat/ then shares the pictures instead of copying them
