train: "train"
val: "train"
names:
  0: "block"
  1: "rod"
obj_ids: [1, 9]
