"""Models that take no exporter to make, so that a machine with nothing but the peers can."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ulna_bench.suite import Case


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """A protocol buffer, from the fields' numbers in onnx.proto and their values."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def onnx_chain(shape: Sequence[int], layers: Sequence[tuple[str, NDArray[np.float32] | None]]) -> bytes:
    """Operators in a row, each with its weights if it has any."""
    graph: list[tuple[int, int | str | bytes]] = [(2, "chain")]
    for index, (operator, weights) in enumerate(layers):
        inputs = [(1, f"x{index}")]
        if weights is not None:
            inputs.append((1, f"w{index}"))
            graph.append(
                (5, message(*((1, d) for d in weights.shape), (2, 1), (8, f"w{index}"), (9, weights.tobytes())))
            )
        graph.append((1, message(*inputs, (2, f"x{index + 1}"), (4, operator))))
    dims = message(*((1, message((1, size))) for size in shape))
    graph.append((11, message((1, "x0"), (2, message((1, message((1, 1), (2, dims))))))))
    graph.append((12, message((1, f"x{len(layers)}"), (2, message((1, message((1, 1))))))))
    return message((1, 8), (7, message(*graph)), (8, message((2, 17))))


def tflite_relu() -> bytes:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    graph = schema.SubGraphT(
        tensors=[schema.TensorT(shape=[1], name=name) for name in "xy"],
        inputs=[0],
        outputs=[1],
        operators=[schema.OperatorT(inputs=[0], outputs=[1])],
    )
    relu = schema.BuiltinOperator.RELU
    codes = [schema.OperatorCodeT(deprecatedBuiltinCode=relu, builtinCode=relu)]
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=[schema.BufferT()])
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def save(folder: Path, suffix: str, model: bytes, x: NDArray[np.float32]) -> Case:
    folder.mkdir(exist_ok=True)
    (folder / f"model{suffix}").write_bytes(model)
    np.save(folder / "input_0.npy", x)
    return Case(folder.name, folder / f"model{suffix}", (folder / "input_0.npy",), is_built_here=True)


def empty_case(suffix: str, folder: Path) -> Case | None:
    """A ReLU of one number: its time is that of a call."""
    try:
        model = tflite_relu() if suffix == ".tflite" else onnx_chain([1], [("Relu", None)])
    except (ImportError, TypeError):  # No LiteRT, or an old one.
        return None
    return save(folder / f"empty{suffix}", suffix, model, np.ones(1, np.float32))


def layers_case(folder: Path, subnormal: bool) -> Case:
    """3x3 and 1x1 convolutions and a dense layer. With `subnormal`, half of the weights are."""
    rng = np.random.default_rng(0)

    def weights(depth: int, *shape: int) -> NDArray[np.float32]:
        scales = np.where(rng.random(shape) < 0.5, 1e-39 if subnormal else 1, 1)
        return np.asarray(rng.standard_normal(shape) * scales * (2 / depth) ** 0.5, np.float32)

    block = [("Conv", weights(576, 64, 64, 3, 3)), ("Relu", None), ("Conv", weights(64, 64, 64, 1, 1))]
    layers = [*block, *block, ("Flatten", None), ("MatMul", weights(64 * 24 * 24, 64 * 24 * 24, 16))]
    x = rng.standard_normal((1, 64, 28, 28), np.float32)
    return save(folder / ("subnormal" if subnormal else "ordinary"), ".onnx", onnx_chain(x.shape, layers), x)
