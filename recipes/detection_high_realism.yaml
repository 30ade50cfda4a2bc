# The viewpoint paper's training set for its detector, with high realism: objects at random poses over substitute
# photographs, path-traced under random light and exposure.
# For the paper's own objects: --set objects=path/to/tless/models_cad

scenes: 5000
views: 1

objects:
  - bundled:household

layout: {kind: scatter, count: [2, 8]}
distractors: null

background:
  kind: photo
  # Photographs of where the objects will be used serve best. To take them from an annotated dataset, with its
  # objects covered: {kind: photo, dataset: path/to/tless, scenes: [1, 5, 6, 7, 8, 9, 10]}
  path: bundled:backgrounds
lights:
  hdri: {strength: [0.3, 0.9]}
  lamps: {count: [1, 3]}
  exposure: [-1, 1]

camera:
  size: [720, 540]
  fov: 37
  sphere: {elevation: [0, 70]}

renderer: {engine: cycles}
