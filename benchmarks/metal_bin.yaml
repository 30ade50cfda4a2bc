# Steel T-LESS parts of all kinds, in a bin.
# Its paths are those of POSEFALL_DATA, which the benchmarks fill in.
extends: bundled:bin_picking.yaml

scenes: 2
splits: {train: 1}
objects: {path: meshes/tless, material: steel}
layout: {mix: any, count: 25}
camera: {size: [640, 480]}
sensor: {noise: 0, depth: null}
output: {formats: [bop], image: png}
