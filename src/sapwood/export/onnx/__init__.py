"""Any model as an ONNX graph. Only `graph` imports the `onnx` package."""
