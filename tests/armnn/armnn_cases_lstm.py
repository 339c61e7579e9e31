"""The four LSTM layers."""

import numpy as np
from armnn_cases import FLOATS, case
from armnn_files import Layer, Tensor, quantized

BATCH, FEATURES, CELLS = 2, 3, 6
BIASES = {"Input": "inputGateBias", "Forget": "forgetGateBias", "Cell": "cellBias", "Output": "outputGateBias"}
FORMS = {
    "plain": {"cifgEnabled": False},
    "coupled": {"peepholeEnabled": True},
    "full": {"cifgEnabled": False, "peepholeEnabled": True, "projectionEnabled": True, "layerNormEnabled": True},
}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


SQUASH = {0: lambda x: x, 1: lambda x: np.maximum(x, 0), 3: lambda x: np.clip(x, 0, 6), 4: np.tanh, 6: sigmoid}


def width_of(form):
    return 4 if form.get("projectionEnabled") else CELLS


def parameters(form, matrix, vector, bias):
    """`bias` is given the tensor that its scale follows from."""
    made = {}
    for gate in list(BIASES)[form.get("cifgEnabled", True) :]:
        before = made[f"inputTo{gate}Weights"] = matrix(CELLS, FEATURES)
        made[f"recurrentTo{gate}Weights"] = matrix(CELLS, width_of(form))
        if form.get("peepholeEnabled") and gate != "Cell":
            made[f"cellTo{gate}Weights"] = vector(CELLS)
        if form.get("layerNormEnabled"):
            before = made[f"{gate.lower()}LayerNormWeights"] = vector(CELLS)
        made[BIASES[gate]] = bias(before, CELLS)
    if form.get("projectionEnabled"):
        made["projectionWeights"] = matrix(width_of(form), CELLS)
        made["projectionBias"] = bias(made["projectionWeights"], width_of(form))
    return made


def step(tensors, x, output, cell, squash=np.tanh, clips=(np.inf, np.inf), store_hidden=lambda x: x):
    p = {name: tensor.real for name, tensor in tensors.items()}

    def total(gate, cell):
        z = x @ p[f"inputTo{gate}Weights"].T + output @ p[f"recurrentTo{gate}Weights"].T
        z = z + p.get(f"cellTo{gate}Weights", 0) * cell
        if (factors := p.get(f"{gate.lower()}LayerNormWeights")) is not None:
            z = (z - z.mean(1, keepdims=True)) / z.std(1, keepdims=True) * factors
        return z + p[BIASES[gate]]

    forget = sigmoid(total("Forget", cell))
    admit = sigmoid(total("Input", cell)) if "inputGateBias" in p else 1 - forget
    cell = np.clip(forget * cell + admit * squash(total("Cell", cell)), -clips[0], clips[0])
    hidden = store_hidden(sigmoid(total("Output", cell)) * squash(cell))
    if "projectionWeights" in p:
        hidden = np.clip(hidden @ p["projectionWeights"].T + p["projectionBias"], -clips[1], clips[1])
    return hidden, cell


def float_operands(d, form, *steps, matrix=None):
    tensors = parameters(form, matrix or d.const, d.const, lambda _, count: d.const(count))
    return tensors, [d.input(*steps, FEATURES), d.const(BATCH, width_of(form)), d.input(BATCH, CELLS)]


def one_step(d, form, activation):
    tensors, inputs = float_operands(d, form, BATCH)
    output, cell = step(tensors, *(x.real for x in inputs), SQUASH[activation], (1.5, 0.6))
    scratch = np.zeros((BATCH, CELLS * (3 if form.get("cifgEnabled", True) else 4)))
    descriptor = form | {"activationFunc": activation, "clippingThresCell": 1.5, "clippingThresProj": 0.6}
    outputs = [d.holding(y) for y in (scratch, output, cell, output)]
    return Layer("Lstm", inputs, outputs, descriptor, {"inputParams": tensors})


@case([*FLOATS, "QSymmS16"], form=FORMS)
def lstm(d, form):
    return one_step(d, form, 4)


@case(["Float32"], activation=[0, 1, 3, 6])
def lstm_activation(d, activation):
    return one_step(d, FORMS["plain"], activation)


@case(["Float32"], form=FORMS, time_major=[False, True], outputs=[1, 3], weights=["Float32", "QSymmS8"])
def sequence_lstm(d, form, time_major, outputs, weights):
    steps = (5, BATCH) if time_major else (BATCH, 5)
    tensors, inputs = float_operands(d, form, *steps, matrix=lambda *shape: d.const(*shape, type=weights))
    state, all_steps = (inputs[1].real, inputs[2].real), []
    for x in np.moveaxis(inputs[0].real, int(not time_major), 0):
        state = step(tensors, x, *state)
        all_steps.append(state[0])
    results = [d.holding(y) for y in (*state, np.stack(all_steps, int(not time_major)))]
    descriptor = form | {"activationFunc": 4, "timeMajor": time_major}
    return Layer("UnidirectionalSequenceLstm", inputs, results[-outputs:], descriptor, {"inputParams": tensors})


def integer_operands(d, form, offset, matrix):
    """The input and the output state count in steps of 1 / 128, and so does the hidden state."""

    def bias(before, count):
        scale = before.scale / (1024 if before.data.ndim == 1 else 128)
        return quantized("Signed32", d.random.uniform(-0.3, 0.3, count), scale)

    tensors = parameters(form, matrix, lambda count: d.const(count, type="QSymmS16"), bias)
    x, output = (
        quantized(d.type, d.random.uniform(-1, 1, (BATCH, n)), 2**-7, offset) for n in (FEATURES, width_of(form))
    )
    return tensors, x, output, quantized("QSymmS16", d.random.uniform(-1, 1, (BATCH, CELLS)), 2**-11)


def cell_state(real):
    """Integer gates have errors of their own, some steps of so fine a scale."""
    cell = quantized("QSymmS16", real, 2**-11)
    cell.steps = 4
    return cell


@case(["QAsymmS8"], form=FORMS, kind=["QLstm", "UnidirectionalSequenceLstm"])
def integer_lstm(d, form, kind):
    tensors, x, *state = integer_operands(
        d, form, 3, lambda *shape: d.const(*shape, low=-0.5, high=0.5, type="QSymmS8")
    )
    output, cell = step(tensors, x.real, *(s.real for s in state), store_hidden=lambda h: np.round(h * 128) / 128)
    outputs = [quantized(d.type, output, 2**-7, 3), cell_state(cell), quantized(d.type, output, 2**-7, 3)]
    descriptor = {f"{gate.lower()}IntermediateScale": 2**-12 for gate in BIASES}
    descriptor |= form | {"hiddenStateScale": 2**-7, "hiddenStateZeroPoint": 3}
    if kind != "QLstm":
        descriptor["activationFunc"] = 4
        x.data, outputs[2].data = x.data[:, None], outputs[2].data[:, None]
    return Layer(kind, [x, *state], outputs, descriptor, {"inputParams": tensors})


@case(["QAsymmU8"])
def quantized_lstm(d):
    def matrix(*shape):
        return Tensor(d.type, d.random.integers(0, 256, shape), 0.004, 100)

    tensors, x, output_state, cell = integer_operands(d, FORMS["plain"], 128, matrix)
    results = step(tensors, x.real, output_state.real, cell.real)
    outputs = [quantized("QSymmS16", results[1], 2**-11), quantized(d.type, results[0], 2**-7, 128)]
    return Layer("QuantizedLstm", [x, cell, output_state], outputs, fields={"inputParams": tensors})
