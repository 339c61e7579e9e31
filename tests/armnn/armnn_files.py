"""Writes small .armnn files, as JSON that flatc turns into a binary with our schema."""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

SCHEMA = Path(__file__).parents[2] / "src/formats/armnn/armnn_schema.fbs"
DTYPES = {
    "Float16": np.float16,
    "Float32": np.float32,
    "QAsymmU8": np.uint8,
    "QuantisedAsymm8": np.uint8,
    "QAsymmS8": np.int8,
    "QSymmS8": np.int8,
    "QSymmS16": np.int16,
    "Signed32": np.int32,
    "Signed64": np.int64,
    "Boolean": np.bool_,
}
# The feature versions: none at all, those of 20.08, and the latest.
OLDEST = {}
OLD = {"bindingIdsScheme": 1}
NEW = {"bindingIdsScheme": 1, "weightsLayoutScheme": 1, "constantTensorsAsInputs": 1}


@dataclass(eq=False)
class Tensor:
    """What no layer computes is an Input, or a Constant. `fields` go into the file's TensorInfo as they are."""

    type: str
    data: np.ndarray
    scale: object = None
    offset: int = 0
    axis: int = 0
    constant: bool = False
    declared: bool = True
    steps: int = 1  # How far a quantised result may be from `data`.
    fields: dict = field(default_factory=dict)

    def __post_init__(self):
        self.data = np.atleast_1d(self.data).astype(DTYPES[self.type])

    @property
    def real(self):
        if self.scale is None:
            return self.data.astype(np.float64) if self.type.startswith("Float") else self.data
        return (self.data.astype(np.float64) - self.offset) * _along(self.scale, self.axis, self.data.ndim)

    def info(self):
        made = {"dimensions": self.data.shape, "dataType": self.type, "quantizationOffset": self.offset}
        if np.ndim(self.scale):
            made |= {"quantizationScales": np.asarray(self.scale).tolist(), "quantizationDim": self.axis}
        elif self.scale is not None:
            made["quantizationScale"] = float(self.scale)
        return made | self.fields

    def stored(self):
        size = self.data.itemsize
        kind = {1: "ByteData", 2: "ShortData", 4: "IntData", 8: "LongData"}[size]
        return {"info": self.info(), "data_type": kind, "data": {"data": self.data.ravel().view(f"i{size}").tolist()}}


def _along(scale, axis, rank):
    return np.reshape(np.float32(scale), [-1] + [1] * (rank - axis - 1)).astype(np.float64)


def quantized(type, real, scale, offset=0, axis=0, **more):
    limits = np.iinfo(DTYPES[type])
    steps = real / _along(scale, axis, np.ndim(real))
    stored = np.clip(np.sign(steps) * np.floor(np.abs(steps) + 0.5) + offset, limits.min, limits.max)
    return Tensor(type, stored, scale, offset, axis, **more)


@dataclass
class Layer:
    """An output's data are what it should hold. `fields` go into the layer's table, and may hold Tensors."""

    kind: str
    inputs: list
    outputs: list
    descriptor: dict = None
    fields: dict = field(default_factory=dict)
    name: str = ""


def assemble(*layers, versions=NEW):
    """The file as objects, with the last layer's outputs as its own; and the arrays to run it on."""
    records, sources, feeds = [], {}, []
    ids = {"Input": [], "Output": []}

    def add(layer):
        connections = [source_of(x) for x in layer.inputs]
        # Neither an index nor a binding id is a place in the file.
        index, binding = 2 * len(records) + 1, 100 - len(records)
        base = {
            "index": index,
            "layerName": layer.name,
            "layerType": layer.kind,
            "inputSlots": [{"index": i, "connection": source} for i, source in enumerate(connections)],
            "outputSlots": [
                {"index": i} | ({"tensorInfo": y.info()} if y.declared else {}) for i, y in enumerate(layer.outputs)
            ],
        }
        if layer.kind in ids:
            base = {"base": base, "layerBindingId": binding}
            ids[layer.kind].append(binding if versions else index)
        table = {"base": base} | ({"descriptor": layer.descriptor} if layer.descriptor is not None else {})
        records.append({"layer_type": layer.kind + "Layer", "layer": table | layer.fields})
        sources.update({y: {"sourceLayerIndex": index, "outputSlotIndex": i} for i, y in enumerate(layer.outputs)})

    def source_of(x):
        if x not in sources:
            add(Layer("Constant", [], [x], fields={"input": x}) if x.constant else Layer("Input", [], [x]))
            feeds.extend([] if x.constant else [x.data])
        return dict(sources[x])

    for layer in layers:
        add(layer)
    for y in layers[-1].outputs:
        add(Layer("Output", [y], []))
    network = {"layers": records, "inputIds": ids["Input"], "outputIds": ids["Output"]}
    return network | ({"featureVersions": versions} if versions else {}), feeds


def pack_all(networks):
    """One call of flatc serves for all."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.json") for number in range(len(networks))]
        for path, network in zip(paths, networks, strict=True):
            path.write_text(json.dumps(network, default=Tensor.stored))
        subprocess.run(["flatc", "--binary", "--no-warnings", "-o", folder, SCHEMA, *paths], check=True)
        return [path.with_suffix(".armnn").read_bytes() for path in paths]


def pack(network):
    return pack_all([network])[0]
