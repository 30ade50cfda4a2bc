# A first dataset, in about a minute on two CPU cores. Lengths are metres and angles are degrees.
# Only `objects` is required; docs/reference.md lists every key and its default.

scenes: 6  # arrangements of objects; raise it and run again, and the dataset grows
views: 4  # camera positions per scene
splits: {train: 0.8, val: 0.2}

objects:
  - bundled:household
  - {path: "bundled:parts/bracket.stl", unit: mm, material: plastic}
  - {path: "bundled:parts/flange.stl", unit: mm, material: aluminium}
  - {path: "bundled:parts/gear.stl", unit: mm, material: brass}
  - {path: "bundled:parts/nut.stl", unit: mm, material: steel}
  - {path: "bundled:parts/pulley.stl", unit: mm, material: black plastic}

layout:
  kind: drop
  count: [6, 12]
distractors: {count: [0, 3]}

background:
  - kind: room
  - kind: ground

camera:
  size: [640, 480]
  fov: 55
  sphere: {elevation: [20, 75]}
