"""Layers that move elements, or look them up."""

import numpy as np
from armnn_cases import ALL, COMMON, LAYOUTS, case, channels_last, image, ints, laid_out, moved
from armnn_files import Layer, Tensor, quantized


@case((*ALL, "Signed64", "Boolean"), target={"whole": [4, 6], "open": [4, 2**32 - 1]})
def reshape(d, target):
    return moved("Reshape", [d.input(2, 3, 4)], lambda x: x.reshape(4, 6), {"targetShape": target})


@case(kind=["Permute", "Transpose"])
def transpose(d, kind):
    order = [1, 2, 0] if kind == "Transpose" else [2, 0, 1]
    return moved(kind, [d.input(2, 3, 4)], lambda x: x.transpose(order), {"dimMappings": [1, 2, 0]})


@case(axis=[1, 3])
def channel_shuffle(d, axis):
    x = d.input(2, 6, 2, 6)
    return moved("ChannelShuffle", [x], lambda x: x.take([0, 3, 1, 4, 2, 5], axis), {"axis": axis, "numGroups": 2})


def either_way(d, kinds, layout, source, cut, descriptor, forwards):
    """`cut` takes a tensor with its channels last. The second kind undoes it."""
    x = image(d, layout, *source)
    y = Tensor(x.type, laid_out(cut(channels_last(x.data, layout), x.offset), layout), x.scale, x.offset)
    return Layer(kinds[not forwards], *(([x], [y]) if forwards else ([y], [x])), descriptor | {"dataLayout": layout})


@case(layout=LAYOUTS, forwards=[True, False])
def space_to_depth(d, layout, forwards):
    def cut(x, _):
        return x.reshape(1, 2, 2, 3, 2, 3).transpose(0, 1, 3, 2, 4, 5).reshape(1, 2, 3, 12)

    return either_way(d, ("SpaceToDepth", "DepthToSpace"), layout, (1, 4, 6, 3), cut, {"blockSize": 2}, forwards)


@case(layout=LAYOUTS, forwards=[True, False])
def space_to_batch(d, layout, forwards):
    def cut(x, zero):
        padded = np.pad(x, [(0, 0), (1, 0), (0, 2), (0, 0)], constant_values=zero)
        return padded.reshape(2, 2, 2, 2, 3, 3).transpose(2, 4, 0, 1, 3, 5).reshape(12, 2, 2, 3)

    descriptor = {"blockShape": [2, 3], "padList" if forwards else "crops": [1, 0, 0, 2]}
    return either_way(d, ("SpaceToBatchNd", "BatchToSpaceNd"), layout, (2, 3, 4, 3), cut, descriptor, forwards)


@case(ALL, mode=["Constant", "Reflect", "Symmetric"])
def pad(d, mode):
    """The value is a stored number."""
    value = {"constant_values": 7} if mode == "Constant" else {}
    descriptor = {"padList": [1, 2, 0, 3], "padValue": 7, "paddingMode": mode}
    return moved("Pad", [d.input(3, 4)], lambda x: np.pad(x, [(1, 2), (0, 3)], mode.lower(), **value), descriptor)


@case()
def slice_(d):
    return moved("Slice", [d.input(3, 4, 5)], lambda x: x[1:3, :, 2:3], {"begin": [1, 0, 2], "size": [2, 4, 1]})


@case(
    form={
        "ranges": (np.s_[1:3, -1:0:-2, 0:9:2], {}),
        "open": (np.s_[:3, -1::-2, 0:9:2], {"beginMask": 1, "endMask": 2}),
        "shrink": (np.s_[1, -1:0:-2, 0:9:2], {"shrinkAxisMask": 1}),
        "ellipsis": (np.s_[..., -1:0:-2, None], {"ellipsisMask": 1, "newAxisMask": 4}),
    }
)
def strided_slice(d, form):
    descriptor = {"begin": [1, -1, 0], "end": [3, 0, 9], "stride": [1, -2, 2]} | form[1]
    return moved("StridedSlice", [d.input(3, 4, 5)], lambda x: x[form[0]], descriptor)


VIEWS = {
    "rows": [((0, 0), (1, 5)), ((1, 0), (3, 5))],
    "columns": [((0, 3), (4, 2)), ((0, 0), (4, 3))],
    "tiles": [((0, 0), (4, 2)), ((0, 2), (1, 3)), ((1, 2), (3, 3))],
}


def origins_of(views):
    return {"numViews": len(views), "numDimensions": 2, "viewOrigins": [{"data": origin} for origin, _ in views]}


def box(view):
    return tuple(np.s_[start : start + size] for start, size in zip(*view, strict=True))


@case(kind=["Concat", "Merger"], views=VIEWS)
def concat(d, kind, views):
    parts, whole = [d.input(*size) for _, size in views], np.zeros((4, 5))
    for view, part in zip(views, parts, strict=True):
        whole[box(view)] = part.real
    return d.layer(kind, parts, whole, origins_of(views))


@case(views=VIEWS)
def splitter(d, views):
    x = d.input(4, 5)
    parts = [Tensor(x.type, x.data[box(view)], x.scale, x.offset) for view in views]
    return Layer("Splitter", [x], parts, {"origins": origins_of(views), "viewSizes": [{"data": s} for _, s in views]})


@case(axis=[0, 2])
def stack(d, axis):
    parts = [d.input(2, 4) for _ in range(3)]
    descriptor = {"axis": axis, "numInputs": 3, "inputShape": [2, 4]}
    return d.layer("Stack", parts, np.stack([part.real for part in parts], axis), descriptor)


@case()
def tile(d):
    return moved("Tile", [d.input(2, 3)], lambda x: np.tile(x, (3, 2)), {"m_Multiples": [3, 2]})


@case(constant=[False, True])
def tile_per_axis(d, constant):
    x = quantized("QSymmS8", d.input(2, 3).real, [0.1, 0.03, 0.5], axis=1, constant=constant)
    return d.layer("Tile", [x], np.tile(x.real, (3, 2)), {"m_Multiples": [3, 2]})


@case()
def broadcast_to(d):
    return moved(
        "BroadcastTo", [d.input(3, 1)], lambda x: np.broadcast_to(x, (2, 3, 4)), {"broadcastToShape": [2, 3, 4]}
    )


@case(constant=[False, True])
def reverse(d, constant):
    return moved("ReverseV2", [d.input(2, 3, 4), ints([0, -1], constant=constant)], lambda x: x[::-1, :, ::-1])


@case((*COMMON, "Signed32"), axis=[None, -1])
def gather(d, axis):
    """The oldest files have no descriptor."""
    indices = ints([[2, 0], [1, 2]])
    return moved("Gather", [d.input(3, 4), indices], lambda x: x.take(indices.data, axis or 0), axis and {"axis": axis})


@case()
def gather_nd(d):
    return moved("GatherNd", [d.input(3, 4, 2), ints([[2, 0], [1, 3]])], lambda x: x[[2, 1], [0, 3]])


SCATTERS = {
    "Update": lambda _, update: update,
    "Add": np.add,
    "Sub": np.subtract,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": np.multiply,
}


@case(function=list(SCATTERS))
def scatter_nd(d, function):
    x, updates = d.input(4, 3), d.input(2, 3)
    y = x.real.copy()
    y[[3, 1]] = SCATTERS[function](y[[3, 1]], updates.real)
    return d.layer("ScatterNd", [x, ints([[3], [1]]), updates], y, {"m_Function": function})


@case(constant=[False, True])
def scatter_into_zeros(d, constant):
    updates, y = d.input(2, 3), np.zeros((4, 3))
    y[[3, 1]] = updates.real
    return d.layer(
        "ScatterNd", [ints([4, 3], constant=constant), ints([[3], [1]]), updates], y, {"m_InputEnabled": False}
    )


@case(["Float32", "Float16", "Signed32"], constant=[False, True])
def fill(d, constant):
    return d.layer("Fill", [ints([2, 3], constant=constant)], np.full((2, 3), 2.5), {"value": 2.5})


@case(["Float32"], regular=[False, True])
def detection_post_process(d, regular):
    """Box 1 overlaps the better box 0, but has another class. Box 2 is moved and stretched, and box 3 is too weak."""
    anchors = Tensor(d.type, [[0.5, 0.5, 1, 1], [0.5, 0.6, 1, 1], [0.5, 10.5, 1, 1], [9, 9, 1, 1]])
    encodings = Tensor(d.type, [[[0, 0, 0, 0], [0, 0, 0, 0], [10, 10, 5 * np.log(2), 4 * np.log(3)], [0, 0, 0, 0]]])
    scores = Tensor(d.type, [[[0, 0.9, 0.1], [0, 0.1, 0.8], [0, 0.1, 0.7], [1, 0.1, 0.1]]])
    rows = np.array([[0, 0, 1, 1, 0, 0.9], [0, 0.1, 1, 1.1, 1, 0.8], [0.5, 9.5, 2.5, 12.5, 1, 0.7], [0] * 6])
    rows = rows[None, [0, 1, 2, 3] if regular else [0, 2, 3, 3]]
    outputs = [Tensor(d.type, y) for y in (rows[..., :4], rows[..., 4], rows[..., 5], 2 + regular)]
    descriptor = {"maxDetections": 4, "maxClassesPerDetection": 1, "detectionsPerClass": 2, "numClasses": 2}
    descriptor |= {"nmsScoreThreshold": 0.2, "nmsIouThreshold": 0.5, "useRegularNms": regular}
    descriptor |= {"scaleY": 10, "scaleX": 20, "scaleH": 5, "scaleW": 4}
    return Layer("DetectionPostProcess", [encodings, scores], outputs, descriptor, {"anchors": anchors})
