# The viewpoint paper's training set for its detector, with low realism: rasterised under one hard light.
# Its poses, backgrounds and labels are those of detection_high_realism.yaml.

extends: bundled:detection_high_realism.yaml

lights:
  hdri: null
  ambient: 0.08
  lamps: {count: 1, strength: 1.3, kelvin: 6500, angle: 0, elevation: [55, 90]}
  exposure: 0

renderer: {engine: eevee}
