"""Write the data sets `shapes` and `labels` into a folder: python make_data.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

SIDE = 20


def draw(random, count):
    """Noisy images of a bar, a post, a cross or a frame, with their labels."""
    labels = random.integers(4, size=count)
    images = random.normal(0, 0.6, (count, 1, SIDE, SIDE)).astype("float32")
    for image, label in zip(images, labels, strict=True):
        top, left = random.integers(SIDE - 7, size=2)
        shape = np.zeros((7, 7))
        shape[3, :] = label in (0, 2)
        shape[:, 3] = np.maximum(shape[:, 3], label in (1, 2))
        if label == 3:
            shape[[0, -1], :] = shape[:, [0, -1]] = 1
        image[0, top : top + 7, left : left + 7] += shape
    return images, labels


folder, random = Path(sys.argv[1]), np.random.default_rng(0)
names = {
    ("shapes/train_images", "shapes/train_labels"): 6000,
    ("shapes/test_images", "labels/test_labels"): 1000,
}
for paths, count in names.items():
    for path, values in zip(paths, draw(random, count), strict=True):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / path, values)
