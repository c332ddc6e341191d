"""Training and evaluation. Nothing here is needed on the aircraft."""

import os

# Ultralytics reads these on import: no network probes, and no pip installs behind the user's back.
os.environ.setdefault("YOLO_OFFLINE", "1")
os.environ.setdefault("YOLO_AUTOINSTALL", "0")
