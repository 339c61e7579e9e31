"""Operators that shape, move and index."""

import itertools

import numpy as np
from tflite_cases import Case, Draw, f32, i32, ints, moved
from tflite_files import Graph, Op, Tensor, const, feed, options

DTYPES = ("float32", "int8", "int64")


def either(values, dtype="int32"):
    """An operand as a constant, and as a value that comes when the model runs."""
    return const(np.array(values, dtype)), ints(values, dtype)


def shapes(d):
    for dtype in (*DTYPES, "bool"):
        x = d.input(dtype, 2, 1, 6, 1)
        for operand in either([3, -1]):
            yield Case(f"RESHAPE {dtype}", moved("RESHAPE", x, operand))
        yield Case("RESHAPE by its attribute", moved("RESHAPE", x, options=options("Reshape", newShape=[-1, 4])))
        for axes in ([], [1], [-1, 3, 1]):
            yield Case(f"SQUEEZE {axes}", moved("SQUEEZE", x, options=options("Squeeze", squeezeDims=axes)))
        for operand in (*either(-1), [2]):
            yield Case("EXPAND_DIMS", moved("EXPAND_DIMS", x, operand))
        for operand in either([3, 2, 4, 6, 1], "int64"):
            yield Case("BROADCAST_TO", Op("BROADCAST_TO", [x, operand], [x.like()], version=2))
        for operand in either([2, 3]):
            value = d.input(dtype)
            yield Case(f"FILL {dtype}", Op("FILL", [operand, value], [value.like()]))
    x = d.input("float32", 2, 0, 3)
    for shape in ([0, -1], [-1, 0, 2], [-1, 3]):
        yield Case(f"RESHAPE nothing to {shape}", moved("RESHAPE", x, shape))
    op = moved("RESHAPE", ints([1, 2]), i32(), options=options("Reshape", newShape=[2, 1]))
    yield Case("RESHAPE with an operand that nothing defines", op)
    yield Case("RESHAPE to a scalar", moved("RESHAPE", d.input("float32", 1), options=options("Reshape", newShape=[0])))
    yield Case("SHAPE", Op("SHAPE", [x], [i32()], options("Shape", outType=2)))
    yield Case("SHAPE int64", Op("SHAPE", [x], [Tensor("int64")], options("Shape", outType=4)))
    yield Case("RANK", Op("RANK", [x], [i32()]))
    yield Case("ZEROS_LIKE", moved("ZEROS_LIKE", d.input("int32", 2, 3)))
    yield Case("BROADCAST_ARGS", moved("BROADCAST_ARGS", ints([4, 1, 0, 3]), ints([5, 1, 1])))
    for dtype, bounds in (("int32", (9, -2, -3)), ("int64", (0, 5, 1)), ("float32", (0.5, 2, 0.3))):
        yield Case(f"RANGE {dtype}", moved("RANGE", *[ints(bound, dtype) for bound in bounds]))


def joins(d):
    for dtype, axis in itertools.product((*DTYPES, "int16", "bool"), (0, -1)):
        x = d.input(dtype, 6, 2, 4)
        y = feed(d.values(dtype, x.shape), x.scale, x.zero_point)
        yield Case(
            f"CONCATENATION {dtype}", moved("CONCATENATION", x, y, x, options=options("Concatenation", axis=axis))
        )
        if dtype == "bool":
            continue
        yield Case(f"PACK {dtype}", moved("PACK", x, y, options=options("Pack", valuesCount=2, axis=axis)))
        yield Case(f"SPLIT {dtype}", Op("SPLIT", [axis, x], [x.like(), x.like()], options("Split", numSplits=2)))
        sizes = either([1, -1, 0])[axis]
        yield Case("SPLIT_V", moved("SPLIT_V", x, sizes, axis, options=options("SplitV", numSplits=3), count=3))
        if dtype != "int64":
            count = x.shape[axis]
            yield Case("UNPACK", moved("UNPACK", x, options=options("Unpack", num=count, axis=axis), count=count))
    parts = [d.every_value("uint8", reach) for reach in (1, 2, 2.5, 4, 5)]
    parts[1].scale, parts[1].zero_point = parts[0].scale * 1.5, 100
    yield Case("CONCATENATION rescales", moved("CONCATENATION", *parts, options=options("Concatenation")))
    yield Case(
        "CONCATENATION of scalars", moved("CONCATENATION", const(np.int32(4)), 5, options=options("Concatenation"))
    )
    x = d.input("int8", 2, 3)
    yield Case("TRANSPOSE to another scale", Op("TRANSPOSE", [x, [1, 0]], [d.output("int8", 9)]))


def slices(d):
    for dtype, index_dtype in zip(DTYPES, ("int32", "int32", "int64"), strict=True):
        x = d.input(dtype, 4, 5, 6)
        for begin, size in itertools.product(either([1, 0, 2], index_dtype), either([2, -1, 3], index_dtype)):
            yield Case(f"SLICE {dtype}", moved("SLICE", x, begin, size))
        yield Case("TRANSPOSE", moved("TRANSPOSE", x, [-1, 0, 1]))
        for operand in either([2, 1, 3], index_dtype):
            yield Case("TILE", moved("TILE", x, operand))
        for axes in ([1], [-1], [0, 1]):
            yield Case("REVERSE_V2", moved("REVERSE_V2", x, axes))
    x = d.input("float32", 4, 5, 6)
    for begin, end, strides, masks in (
        ([1, -4, 0], [3, 99, -1], [1, 2, 3], {}),
        ([3, -1, 9], [0, -99, 2], [-1, -2, -3], {}),
        ([1, 1, 1], [2, 3, 2], [1, -1, -2], {"beginMask": 0b011, "endMask": 0b110}),
        ([-1, 2], [0, 3], [1, 1], {"shrinkAxisMask": 0b11}),
        ([1, 2, -3], [2, 3, -2], [1, 1, 1], {"shrinkAxisMask": 0b111}),
        ([2, 2], [3, 3], [1, 1], {"shrinkAxisMask": 0b10, "beginMask": 0b10}),
        ([0, 1, 0], [0, 4, 0], [1, 2, 1], {"ellipsisMask": 0b001, "newAxisMask": 0b100}),
        (
            [0, 1, 0, 2],
            [0, 3, 0, 3],
            [1, 1, 1, 1],
            {"newAxisMask": 0b1, "ellipsisMask": 0b100, "shrinkAxisMask": 0b1000},
        ),
        ([3, 0], [1, 5], [1, 1], {}),
        ([-9], [-99], [-1], {}),
        ([1, 2, -3], [2, 2, 2], [1, 1, 1], {"offset": True}),
    ):
        for operands in zip(either(begin), either(end), either(strides), strict=True):
            op = moved("STRIDED_SLICE", x, *operands, options=options("StridedSlice", **masks))
            op.version = 8 if "offset" in masks else 1
            yield Case(f"STRIDED_SLICE {begin} {end} {strides}", op)


def pads(d):
    for dtype in (*DTYPES, "uint8"):
        x = d.input(dtype, 2, 4, 6, 4)
        value = const(d.values(dtype, 1), x.scale, x.zero_point)
        for amounts in either([[0, 1], [2, 0], [1, 3], [0, 0]]):
            yield Case(f"PAD {dtype}", moved("PAD", x, amounts))
            yield Case(f"PADV2 {dtype}", moved("PADV2", x, amounts, value))
            for mode in (0, 1):
                yield Case("MIRROR_PAD", moved("MIRROR_PAD", x, amounts, options=options("MirrorPad", mode=mode)))
        yield Case("DEPTH_TO_SPACE", moved("DEPTH_TO_SPACE", x, options=options("DepthToSpace", blockSize=2)))
        yield Case("SPACE_TO_DEPTH", moved("SPACE_TO_DEPTH", x, options=options("SpaceToDepth", blockSize=2)))
        for blocks, amounts in zip(either([3, 2]), either([[2, 0], [1, 1]]), strict=True):
            yield Case("SPACE_TO_BATCH_ND", moved("SPACE_TO_BATCH_ND", x, blocks, amounts))
            yield Case("BATCH_TO_SPACE_ND", moved("BATCH_TO_SPACE_ND", d.input(dtype, 12, 2, 3, 2), blocks, amounts))
        yield Case("MATRIX_DIAG", moved("MATRIX_DIAG", d.input(dtype, 2, 3)))
        for rows, columns in ((3, 3), (2, 4), (4, 2)):
            inputs = d.input(dtype, 2, rows, columns), d.input(dtype, 2, min(rows, columns))
            yield Case("MATRIX_SET_DIAG", moved("MATRIX_SET_DIAG", *inputs))
    x = d.input("float32", 4, 5, 3)
    yield Case("SPACE_TO_BATCH_ND of rank 3", moved("SPACE_TO_BATCH_ND", x, [2], [[0, 1]]))
    yield Case("BATCH_TO_SPACE_ND of rank 3", moved("BATCH_TO_SPACE_ND", x, [2], [[0, 1]]))


def lookups(d):
    for dtype in DTYPES:
        x = d.input(dtype, 2, 4, 3)
        for indices, axis, batch in (
            (1, 0, 0),
            ([[2, 0], [1, 1]], -1, 0),
            ([[3, 0, 1], [2, 2, 0]], 1, 1),
            ([[1], [0]], 2, -1),
        ):
            attributes = options("Gather", axis=axis, batchDims=batch)
            yield Case(
                f"GATHER {dtype}", moved("GATHER", x, ints(indices, "int64" if batch else "int32"), options=attributes)
            )
        yield Case("GATHER_ND", moved("GATHER_ND", x, ints([[[1, 3]], [[0, 2]]])))
        yield Case("SCATTER_ND", Op("SCATTER_ND", [ints([[3], [0]]), x, [5, 4, 3]], [x.like()]))
        on, off = d.input(dtype), d.input(dtype)
        for axis in (0, 1, -1):
            op = Op("ONE_HOT", [ints([[0, 3], [-1, 9]]), 4, on, off], [on.like()], options("OneHot", axis=axis))
            yield Case(f"ONE_HOT {dtype}", op)
        for positions, shape, values in (
            ([[0, 1], [2, 3]], [3, 4], d.input(dtype, 2)),
            ([1, 4], [6], on),
            (2, [3], on),
        ):
            op = Op("SPARSE_TO_DENSE", [ints(positions), shape, values, off], [on.like()], options("SparseToDense"))
            yield Case("SPARSE_TO_DENSE", op)
        repeats = feed(d.values("int32", (3, 12), -2, 2).astype(dtype))
        for k in either(4):
            yield Case(f"TOPK_V2 {dtype}", Op("TOPK_V2", [repeats, k], [repeats.like(), i32()]))
        yield Case(f"WHERE {dtype}", Op("WHERE", [repeats], [Tensor("int64")]))
        row = feed(repeats.feed[0])
        yield Case(f"UNIQUE {dtype}", Op("UNIQUE", [row], [row.like(), i32()], options("Unique")))
    squeeze = moved("SQUEEZE", ints([[[0, 1], [1, 1]]]), options=options("Squeeze"))
    one_hot = Op("ONE_HOT", [*squeeze.outputs, 2, 7, 0], [i32()], options("OneHot", axis=-1))
    yield Case("ONE_HOT of a tensor without a declared rank", Graph([squeeze, one_hot]))
    yield Case("GATHER by int16", moved("GATHER", x, ints([1, 0], "int16")))
    yield Case("WHERE finds nothing", Op("WHERE", [feed(np.zeros((2, 2), bool))], [Tensor("int64")]))
    yield Case("SCATTER_ND adds up", Op("SCATTER_ND", [ints([[1], [1], [0]]), ints([5, 7, 9]), ints([3])], [i32()]))
    for sequence, batch, lengths in ((1, 0, [4, 0]), (0, 2, [2, 1, 2])):
        attributes = options("ReverseSequence", seqDim=sequence, batchDim=batch)
        yield Case(
            "REVERSE_SEQUENCE",
            moved("REVERSE_SEQUENCE", d.input("float32", 2, 4, 3), ints(lengths), options=attributes),
        )
    for dtype in ("float32", "int32"):
        x = d.input(dtype, 2, 3, 2, low=-9, high=9)
        yield Case("SEGMENT_SUM", moved("SEGMENT_SUM", d.input(dtype, 4, 2), ints([0, 0, 1, 2])))
        for kind, ids in itertools.product(("SUM", "PROD", "MAX", "MIN"), ([2, 0], [[0, 3, -1], [3, 1, 0]])):
            yield Case(f"UNSORTED_SEGMENT_{kind} {dtype}", moved(f"UNSORTED_SEGMENT_{kind}", x, ints(ids), 5))
    ids, scales = ints([4, 0, 4]), d.values("float32", 5, 0.01, 0.1)
    for why, rows in (
        ("float32", d.const("float32", 5, 2, 3)),
        ("int8", const(d.values("int8", (5, 6)), 0.03)),
        ("int8 by row", const(d.values("int8", (5, 6)), scales)),
        ("int8 by row, labelled uint8", const(d.values("uint8", (5, 6)), scales)),
    ):
        yield Case(f"EMBEDDING_LOOKUP {why}", Op("EMBEDDING_LOOKUP", [ids, rows], [f32()]))
    op = Op("HASHTABLE_LOOKUP", [ints([7, 5, -3]), [-3, 0, 7], d.const("float32", 3, 2)], [f32(), Tensor("uint8")])
    yield Case("HASHTABLE_LOOKUP", op)
    for combiner in range(3):
        inputs = [ints([1, 3, 0]), ints([[0, 0], [2, 0], [2, 1]]), ints([3, 2]), d.input("float32", 3, low=0.5)]
        attributes = options("EmbeddingLookupSparse", combiner=combiner)
        op = Op("EMBEDDING_LOOKUP_SPARSE", [*inputs, d.const("float32", 4, 3, 2)], [f32()], attributes)
        yield Case("EMBEDDING_LOOKUP_SPARSE", op)


def combining(name):
    a, b = f32(), f32()
    return Graph([Op(name, [a, b], [f32()])], [a, b]) if name else Graph([], [a, b], [b])


def windows(d):
    x, value = d.input("float32", 4, 5, 3), d.input("float32")
    for start in ([1, 2, 0], [-2, 9, 1]):
        yield Case("DYNAMIC_UPDATE_SLICE", moved("DYNAMIC_UPDATE_SLICE", x, d.input("float32", 2, 2, 3), ints(start)))
    yield Case("DILATE", moved("DILATE", x, [2, 1, 3], value))
    attributes = options(
        "StablehloPad", edgePaddingLow=[1, -2, 0], edgePaddingHigh=[0, 2, -1], interiorPadding=[0, 2, 1]
    )
    yield Case("STABLEHLO_PAD", moved("STABLEHLO_PAD", x, value, options=attributes))
    geometry = [const(np.array(values, np.int64)) for values in ([2, 2, 1], [1, 2, 2], [2, 1, 1])]
    for function, name in enumerate(("ADD", "MULTIPLY", "MINIMUM", "MAXIMUM"), 1):
        attributes = options("ReduceWindow", reduceFunction=function)
        yield Case("REDUCE_WINDOW", moved("REDUCE_WINDOW", x, value, *geometry, options=attributes))
        attributes = options(
            "StablehloReduceWindow",
            windowDimensions=[2, 3, 1],
            windowStrides=[1, 2, 1],
            baseDilations=[2, 1, 1],
            windowDilations=[1, 2, 1],
            padding=[1, 0, 2, 1, 0, -1],
            bodySubgraphIndex=1,
        )
        op = moved("STABLEHLO_REDUCE_WINDOW", x, value, options=attributes)
        yield Case(f"STABLEHLO_REDUCE_WINDOW {name}", [Graph([op]), combining(f"STABLEHLO_{name}")])
    for indices, vector_axis, offset_axes in (
        ([[[0, 1], [3, 9]], [[2, 2], [1, 0]]], 2, [2, 3]),
        ([[0, 3, 1], [2, 0, 4]], 0, [0, 2]),
    ):
        attributes = options(
            "StablehloGather",
            offsetDims=offset_axes,
            collapsedSliceDims=[0],
            startIndexMap=[0, 1],
            indexVectorDim=vector_axis,
            sliceSizes=[1, 2, 3],
        )
        y = f32([1] * (np.ndim(indices) + 1))  # LiteRT takes the rank from the file.
        yield Case("STABLEHLO_GATHER", Op("STABLEHLO_GATHER", [x, ints(indices, "int64")], [y], attributes))
    for name in (None, "STABLEHLO_ADD", "STABLEHLO_MAXIMUM"):
        attributes = options(
            "StablehloScatter",
            updateWindowDims=[1, 2],
            insertedWindowDims=[0],
            scatterDimsToOperandDims=[1, 0],
            indexVectorDim=1,
            updateComputationSubgraphIndex=1,
        )
        inputs = x, ints([[0, 1], [1, 1], [3, 3], [0, 9]], "int64"), d.input("float32", 4, 2, 3)
        yield Case(
            f"STABLEHLO_SCATTER {name}",
            [Graph([moved("STABLEHLO_SCATTER", *inputs, options=attributes)]), combining(name)],
        )


def complex_numbers(d):
    for lengths in ([1, 8], [4, 4], [2, 16]):
        spectrum, flat = Tensor("complex64"), Tensor("complex64")
        parts = [Op(name, [flat], [f32()]) for name in ("REAL", "IMAG", "COMPLEX_ABS", "CAST")]
        ops = [
            Op("RFFT2D", [d.input("float32", 2, 3, 8), lengths], [spectrum]),
            Op("RESHAPE", [spectrum, [2, -1]], [flat]),
        ]
        yield Case(f"RFFT2D {lengths}", Graph(ops + parts, outputs=[op.outputs[0] for op in parts]))
    z = Tensor("complex64")
    yield Case("CAST to complex", Graph([Op("CAST", [d.input("float32", 5)], [z]), Op("COMPLEX_ABS", [z], [f32()])]))


def cases():
    for family in (shapes, joins, slices, pads, lookups, windows, complex_numbers):
        yield from family(Draw(family.__name__))
