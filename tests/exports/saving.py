"""Writes an export's folder: the model, and call_N/input_M.npy for each call that is to be checked."""

import numpy as np


def save_calls(folder, *calls):
    """A call with fewer inputs than the first takes the rest from the last outputs of the call before it."""
    for number, inputs in enumerate(calls):
        call = folder / f"call_{number:02}"
        call.mkdir()
        for index, array in enumerate(inputs):
            np.save(call / f"input_{index}.npy", np.asarray(array))


def export_torch(folder, model, inputs, *, dynamo, axes=None, outputs=None):
    """`inputs` maps names to examples, and `axes` maps the names of inputs to their dynamic axes' names."""
    import torch

    options = {"dynamic_axes": axes, "opset_version": 17}
    if dynamo:
        options = {"external_data": False, "verbose": False}
        if axes:
            options["dynamic_shapes"] = [axes.get(name) for name in inputs]
    with torch.no_grad():
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            folder / "model.onnx",
            input_names=list(inputs),
            output_names=outputs,
            dynamo=dynamo,
            **options,
        )
