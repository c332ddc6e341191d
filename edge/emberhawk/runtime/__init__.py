"""The bundle, and the back ends that compute its graphs."""

import os

# ONNX Runtime otherwise reports to its makers over the internet. It reads this on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
