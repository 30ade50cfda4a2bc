train: ["train/000000/images"]
val: ["train/000000/images"]
names:
  0: "block"
  1: "rod"
obj_ids: [1, 9]
