# The viewpoint paper's training set for its viewpoint estimator: crops of one object at a time, from all over
# the sphere, each with its three angles and their soft bins.
# For the paper's own: --set "objects={path: path/to/tless/models_cad, ids: [5, 8, 18]}"

objects:
  - bundled:household

layout:
  kind: single
  per_object: 100000  # the paper has a million; raise it and run again, and the dataset grows

background:
  kind: photo
  path: bundled:backgrounds  # photographs of where the objects will be used serve best
lights:
  hdri: {strength: [0.4, 1.0]}
  lamps: {count: [1, 3]}
  exposure: [-0.75, 0.75]

camera:
  sphere: {azimuth: [0, 360], elevation: [-90, 90], roll: [0, 360]}  # roll is the in-plane angle

labels:
  viewpoint: {bin: 10, sigma: 7}
output:
  formats: [crops]
  crop: {size: 128, padding: 0.1}
