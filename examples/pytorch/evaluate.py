import json
import os
import sys
from pathlib import Path

import numpy as np

labels = np.load(Path(os.environ["ARES_DATA_LABELS"], "test_labels.npy"))
classes = np.loadtxt(Path(os.environ["ARES_CANDIDATE"], "classes.txt"), dtype=int, ndmin=1)
if classes.shape != labels.shape:
    sys.exit(f"Expected {len(labels)} classes, and got {len(classes)}.")
scores = {"accuracy": float(np.mean(classes == labels))}
Path(os.environ["ARES_RESULT"], "metrics.json").write_text(json.dumps(scores))
