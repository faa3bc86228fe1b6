"""The parts of an ONNX model, which keeps weights and values but no settings of its training."""
