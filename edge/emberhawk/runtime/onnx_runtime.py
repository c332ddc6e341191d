"""ONNX Runtime on the CPU. It widens the FP16 weights to FP32 once, while loading."""

from dataclasses import dataclass

import onnxruntime

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.runtime.backend import Network
from emberhawk.runtime.bundle import Bundle


@dataclass(frozen=True)
class OnnxRuntime:
    threads: int = 1
    name: str = "onnxruntime-cpu"

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        model, _ = bundle.checked(graph), bundle.checked(weights)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{model}: {error}") from None
        names = [output.name for output in session.get_outputs()]

        def network(inputs: dict[str, Array]) -> dict[str, Array]:
            return dict(zip(names, session.run(names, inputs), strict=True))

        return network
