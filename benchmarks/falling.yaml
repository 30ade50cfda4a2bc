# Falling Things: YCB objects fall in a bundled environment, before a stereo pair of 960x540.
# Its paths are those of POSEFALL_DATA, which the benchmarks fill in.
extends: bundled:falling_things_mixed.yaml

scenes: 1
splits: {train: 1}
objects: {path: meshes/ycbv, unit: m}
layout: {count: 6}
background: {light: 1}  # a dark picture would score higher
output: {formats: [bop]}
