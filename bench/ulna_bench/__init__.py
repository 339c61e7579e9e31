"""Times Ulna beside LiteRT, ONNX Runtime and OpenVINO. Start it with bench/run."""
