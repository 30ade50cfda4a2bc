# Training data for PoseCNN and the detector: many objects among clutter, before all kinds of backgrounds.
# `posefall init poses --objects PATH --calibration FILE` fits it to your parts and your camera.

scenes: 30  # enough for a first model of one or two objects; raise it and run again, and the dataset grows
views: 16  # from 16 on, a scene's views share their light and cost less

objects:
  - bundled:household

layout:
  kind: drop  # or upright, for things that always stand
  count: [5, 10]
distractors: {count: [3, 8]}

background:
  - {kind: photo, path: "bundled:backgrounds"}  # photographs of the place where the model will work are better
  - {kind: ground}
  - {kind: room}
lights:
  hdri: {strength: [0.3, 0.8]}
  lamps: {count: [1, 3], kelvin: [4000, 7500]}

camera:
  size: [640, 480]
  fov: 55
  # The model learns these views and no others. Add the `distance` at which your camera will be, in metres.
  sphere: {elevation: [15, 85], roll: [-45, 45]}

renderer: {quality: draft}
