"""Two ordinary scripts, each given the module that it would import, and the comparison of what they return."""

import json

import numpy as np


def litert_script(tflite, path, arrays):
    interpreter = tflite.Interpreter(model_path=str(path), num_threads=1)
    for detail, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.resize_tensor_input(detail["index"], array.shape)
    interpreter.allocate_tensors()
    inputs = interpreter.get_input_details()
    for detail, array in zip(inputs, arrays, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    details = {"inputs": inputs, "outputs": outputs, "signatures": interpreter.get_signature_list()}
    return details, [interpreter.get_tensor(detail["index"]) for detail in outputs]


def node_args(args):
    return [(arg.name, arg.type, arg.shape) for arg in args]


def onnxruntime_script(ort, path, arrays):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    meta = session.get_modelmeta()
    details = {
        "inputs": node_args(session.get_inputs()),
        "outputs": node_args(session.get_outputs()),
        "overridable": node_args(session.get_overridable_initializers()),
        "meta": {name: getattr(meta, name) for name in dir(meta) if not name.startswith("_")},
        "providers": session.get_providers(),
    }
    return details, session.run(None, {arg.name: x for arg, x in zip(session.get_inputs(), arrays, strict=True)})


def plain(value):
    """Arrays become lists with their types, so that == compares everything."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return (value.dtype, value.shape, value.tolist()) if isinstance(value, np.ndarray) else value


def arrays_of(case, stem):
    return [np.load(case / f"{stem}_{i}.npy") for i in range(len(list(case.glob(f"{stem}_*.npy"))))]


def assert_within_tolerance(case, results, wanted):
    tolerances = json.loads((case / "case.json").read_text())["tolerance"]
    for got, want, tolerance in zip(results, wanted, tolerances, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
        if tolerance is not None:
            close = np.isclose(got.astype(float), want, tolerance["rtol"], np.array(tolerance["atol"]), equal_nan=True)
            assert np.count_nonzero(~close) <= tolerance.get("outliers", 0) * want.size, case.name
