"""The embedded judge: OCR and measurement. It needs the extra `vision`."""

import os

# onnxruntime stores a device id and queues telemetry as it loads, before its API can forbid that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
