"""Where ONNX Runtime keeps the names that scripts import from its binding."""
