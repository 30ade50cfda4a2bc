# The Falling Things dataset, its second part: 2 to 10 objects fall together.
# For the paper's own objects: --set objects=path/to/ycb

extends: bundled:falling_things_single.yaml

scenes: 1500  # of 20 stereo pairs each: 2,000 pairs at each of the 15 locations
layout:
  count: [2, 10]  # drawn with replacement
  mix: any
