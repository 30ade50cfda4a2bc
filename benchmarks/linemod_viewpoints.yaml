# Crops of LINEMOD's cat, as it is photographed there: standing, from above, with the camera roughly level.
# Its paths are those of POSEFALL_DATA, and `make bench-linemod` fills them in.
objects: real/lm_cat/models

layout: {kind: single, per_object: 28000}
splits: {train: 0.98, val: 0.02}

background: {kind: photo, path: backgrounds}
lights:
  hdri: {strength: [0.4, 1.0]}
  lamps: {count: [1, 3], strength: [0.2, 0.9], kelvin: [4000, 7500]}
  exposure: [-0.75, 0.5]

camera:
  sphere: {azimuth: [0, 360], elevation: [0, 90], roll: [-50, 50], distance: [0.6, 1.3], sampling: angles}

output:
  formats: [crops]
  crop: {size: 112, padding: 0.2}
