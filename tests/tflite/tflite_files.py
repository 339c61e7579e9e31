"""Writes small .tflite files, and runs them on LiteRT's reference kernels."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)


@dataclass(eq=False)
class Tensor:
    """`fields` go into the file's Tensor table as they are."""

    dtype: str
    shape: tuple = ()
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    data: object = None
    feed: object = None
    fields: dict = field(default_factory=dict)

    def like(self, shape=()):
        return Tensor(self.dtype, shape, self.scale, self.zero_point)


def feed(array, scale=None, zero_point=0, axis=0, **fields):
    """An input of the model, with the values to run it on."""
    array = np.asarray(array)
    return Tensor(array.dtype.name, array.shape, scale, zero_point, axis, feed=array, fields=fields)


def const(array, scale=None, zero_point=0, axis=0, **fields):
    array = np.asarray(array)
    return Tensor(array.dtype.name, array.shape, scale, zero_point, axis, data=array, fields=fields)


def state(dtype, shape, scale=None, zero_point=0):
    return Tensor(dtype, shape, scale, zero_point, fields={"isVariable": True})


def table(kind, /, **fields):
    made = getattr(schema, kind + "T")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


def options(kind, /, **fields):
    return table(kind + "Options", **fields)


@dataclass
class Op:
    """An input is a Tensor, None, or integers for an int32 constant. A custom operator's options are bytes."""

    name: str
    inputs: list
    outputs: list
    options: object = None
    intermediates: list = field(default_factory=list)
    version: int = 1


@dataclass
class Graph:
    """By default its inputs are the tensors with a feed, and its outputs are the last operator's."""

    ops: list
    inputs: list = None
    outputs: list = None
    spare: list = field(default_factory=list)  # The first tensors of the file, for fields that refer to them.

    def __post_init__(self):
        if self.inputs is None:
            fed = [x for op in self.ops for x in op.inputs if isinstance(x, Tensor) and x.feed is not None]
            self.inputs = list(dict.fromkeys(fed))
        if self.outputs is None:
            self.outputs = self.ops[-1].outputs

    @property
    def feeds(self):
        return [x.feed for x in self.inputs]


def _tensor(model, tensor, name):
    made = table("Tensor", name=name, shape=list(tensor.shape), type=getattr(schema.TensorType, tensor.dtype.upper()))
    if tensor.scale is not None:
        scales = np.atleast_1d(tensor.scale).tolist()
        zero_points = np.broadcast_to(tensor.zero_point, len(scales)).tolist()
        made.quantization = table(
            "QuantizationParameters", scale=scales, zeroPoint=zero_points, quantizedDimension=tensor.axis
        )
    if tensor.data is not None:
        made.buffer = len(model.buffers)
        model.buffers.append(table("Buffer", data=np.frombuffer(tensor.data.tobytes(), np.uint8)))
    for key, value in tensor.fields.items():
        setattr(made, key, value)
    return made


def _operator(model, op, index_of):
    code = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM)
    custom = op.name if code == schema.BuiltinOperator.CUSTOM else None
    made = table("Operator", opcodeIndex=len(model.operatorCodes))

    model.operatorCodes.append(
        table(
            "OperatorCode",
            builtinCode=code,
            deprecatedBuiltinCode=min(code, 127),
            customCode=custom,
            version=op.version,
        )
    )
    made.inputs, made.outputs, made.intermediates = (
        [index_of(x) for x in tensors] for tensors in (op.inputs, op.outputs, op.intermediates)
    )
    kind = type(op.options).__name__[:-1]
    if isinstance(op.options, bytes | bytearray):
        made.customOptions = list(op.options)
    elif hasattr(schema.BuiltinOptions, kind):
        made.builtinOptionsType, made.builtinOptions = getattr(schema.BuiltinOptions, kind), op.options
    elif op.options is not None:
        made.builtinOptions2Type, made.builtinOptions2 = getattr(schema.BuiltinOptions2, kind), op.options
    return made


def _subgraph(model, graph):
    made = table("SubGraph", tensors=[])
    indices = {}

    def index_of(x):
        if x is None:
            return -1
        x = x if isinstance(x, Tensor) else const(np.array(x, np.int32))
        if x not in indices:
            indices[x] = len(made.tensors)
            made.tensors.append(_tensor(model, x, f"t{indices[x]}"))
        return indices[x]

    for x in graph.spare:
        index_of(x)
    made.inputs = [index_of(x) for x in graph.inputs]
    made.operators = [_operator(model, op, index_of) for op in graph.ops]
    made.outputs = [index_of(x) for x in graph.outputs]
    return made


def assemble(*graphs):
    """The file as objects, for a test that goes on to change them."""
    model = table("Model", version=3, buffers=[table("Buffer")], operatorCodes=[])
    model.subgraphs = [_subgraph(model, graph) for graph in graphs]
    return model


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run_litert(content, arrays, resolver=OpResolverType.BUILTIN_REF):
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    return run_interpreter(interpreter, arrays)


def run_interpreter(interpreter, arrays):
    details = interpreter.get_input_details()
    for detail, array in zip(details, arrays, strict=True):
        interpreter.resize_tensor_input(detail["index"], array.shape)
    interpreter.allocate_tensors()
    for detail, array in zip(details, arrays, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [
        interpreter.get_tensor(detail["index"]) if detail["shape"].all() else np.zeros(detail["shape"], detail["dtype"])
        for detail in interpreter.get_output_details()
    ]
