"""Convolutions, matrix products, pooling and resizing."""

import numpy as np
from armnn_cases import ALL, LAYOUTS, case, channels_last, image, laid_out
from armnn_files import OLD, quantized

# Where the weights are: in the layer, in Constant layers, or among the network's inputs.
PLACES = ("inside", "constants", "inputs")
NAMES = {"stride": ("Z", "Y", "X"), "dilation": ("Z", "Y", "X"), "pool": ("Depth", "Height", "Width")}
SIDES = {"before": ("Front", "Top", "Left"), "after": ("Back", "Bottom", "Right")}
WINDOW = {"stride": (2, 1), "dilation": (1, 2), "before": (1, 2), "after": (0, 1)}


def fields_of(window):
    return {
        ("pad" if key in SIDES else key) + suffix: value
        for key, values in window.items()
        for suffix, value in zip((NAMES | SIDES)[key][-len(values) :], values, strict=True)
    }


def windows(x, kernel, stride, dilation, before, after):
    """From [N, D..., C] to [N, D..., C, K...]."""
    padded = np.pad(x, [(0, 0), *zip(before, after, strict=True), (0, 0)])
    extents = (np.array(kernel) - 1) * dilation + 1
    views = np.lib.stride_tricks.sliding_window_view(padded, extents, range(1, x.ndim - 1))
    return views[(slice(None), *(np.s_[::s] for s in stride), slice(None), *(np.s_[::s] for s in dilation))]


def weights_for(d, place, *shape, axis=None):
    """With an axis, they have a scale for each position along it."""
    if axis is None:
        return d.input(*shape, low=-1, high=1, constant=place != "inputs")
    scales = d.random.uniform(0.008, 0.02, shape[axis]).astype(np.float32)
    return quantized("QSymmS8", d.random.uniform(-1, 1, shape), scales, axis=axis, constant=place != "inputs")


def weighted(d, kind, x, weights, y, descriptor, place, layout="NHWC", bias=None):
    """Adds a bias to y, which has its channels last."""
    bias = bias or d.bias(x, weights, y.shape[-1], constant=place != "inputs")
    y, descriptor = laid_out(y + bias.real, layout), descriptor | {"biasEnabled": True}
    if place != "inside":
        return d.layer(kind, [x, weights, bias], y, descriptor)
    d.versions = OLD
    return d.layer(kind, [x], y, descriptor, weights=weights, biases=bias)


def convolved(d, layout, place, axis=None, bias=None):
    x = image(d, layout, 2, 6, 7, 3)
    w = weights_for(d, place, *laid_out(np.empty((4, 3, 2, 3)), layout).shape, axis=axis)
    y = np.einsum(
        "nhwiyx,oyxi->nhwo", windows(channels_last(x.real, layout), (3, 2), **WINDOW), channels_last(w.real, layout)
    )
    return weighted(d, "Convolution2d", x, w, y, fields_of(WINDOW) | {"dataLayout": layout}, place, layout, bias)


@case(ALL, layout=LAYOUTS, place=PLACES)
def convolution(d, layout, place):
    return convolved(d, layout, place)


@case(["QAsymmS8", "QAsymmU8"], layout=LAYOUTS, place=PLACES)
def convolution_per_axis(d, layout, place):
    return convolved(d, layout, place, axis=0)


@case(["QAsymmU8"])
def convolution_with_a_bias_of_another_scale(d):
    return convolved(d, "NHWC", "inside", bias=quantized("Signed32", np.array([3.0, -2, 1, 0]), 0.25))


def depthwise_layer(d, layout, place, multiplier, axis):
    x = image(d, layout, 2, 6, 7, 3)
    w = weights_for(d, place, 1, 3, 2, 3 * multiplier, axis=axis)
    views = windows(channels_last(x.real, layout), (3, 2), **WINDOW).repeat(multiplier, 3)
    y = np.einsum("nhwcyx,yxc->nhwc", views, w.real[0])
    if place == "inside":
        w.data, w.axis = w.data.reshape(3, 2, 3, multiplier).transpose(3, 2, 0, 1), 0
    return weighted(d, "DepthwiseConvolution2d", x, w, y, fields_of(WINDOW) | {"dataLayout": layout}, place, layout)


@case(layout=LAYOUTS, place=PLACES, multiplier=[1, 2])
def depthwise(d, layout, place, multiplier):
    return depthwise_layer(d, layout, place, multiplier, None)


@case(["QAsymmS8"], place=PLACES, multiplier=[1, 2])
def depthwise_per_axis(d, place, multiplier):
    return depthwise_layer(d, "NHWC", place, multiplier, 3)


@case(["Float32", "QAsymmS8"], layout=["NDHWC", "NCDHW"])
def convolution_3d(d, layout):
    window = {"stride": (1, 2, 1), "dilation": (2, 1, 1), "before": (2, 1, 0), "after": (1, 0, 1)}
    x = image(d, layout, 1, 4, 5, 6, 2)
    w = weights_for(d, "constants", 2, 3, 1, 2, 4, axis=4 if d.is_quantized else None)
    y = np.einsum("ndhwizyx,zyxio->ndhwo", windows(channels_last(x.real, layout), (2, 3, 1), **window), w.real)
    return weighted(d, "Convolution3d", x, w, y, fields_of(window) | {"dataLayout": layout}, "constants", layout)


@case(layout=LAYOUTS, size=["natural", "declared", "given"])
def transpose_convolution(d, layout, size):
    x, w = image(d, layout, 1, 3, 4, 2), image(d, layout, 5, 3, 2, 2)
    full = np.zeros((1, 7, 11, 5))
    for row, column in np.ndindex(3, 2):
        taps = channels_last(w.real, layout)[:, row, column]
        full[:, row : row + 5 : 2, column : column + 10 : 3] += channels_last(x.real, layout) @ taps.T
    y = full[:, 1 : 6 if size == "natural" else 7, :10]
    descriptor = fields_of({"stride": (2, 3), "before": (1, 0), "after": (1, 1)}) | {"dataLayout": layout}
    if size == "given":
        descriptor |= {"outputShapeEnabled": True, "outputShape": laid_out(y, layout).shape}
    layer = weighted(d, "TransposeConvolution2d", x, w, y, descriptor, "inside", layout)
    if size == "given":
        layer.outputs[0].fields = {"dimensionality": 0}
    return layer


def dense(d, place, transposed, axis=None):
    x, w = d.input(2, 3, 2, 2), weights_for(d, place, *((5, 12) if transposed else (12, 5)), axis=axis)
    y = x.real.reshape(2, 12) @ (w.real.T if transposed else w.real)
    return weighted(d, "FullyConnected", x, w, y, {"transposeWeightsMatrix": transposed}, place)


@case(["Float32", "Float16", "QAsymmU8"], place=PLACES, transposed=[False, True])
def fully_connected(d, place, transposed):
    return dense(d, place, transposed)


@case(["Float32", "QAsymmS8"], transposed=[False, True])
def fully_connected_per_axis(d, transposed):
    return dense(d, "constants", transposed, axis=0 if transposed else 1)


@case(layout=LAYOUTS, change=["plain", "transposeX", "transposeY", "adjointX", "adjointY"])
def batch_mat_mul(d, layout, change):
    def operand(x, side):
        matrices = laid_out(x.real, "NCHW") if layout == "NHWC" else x.real
        if change == "adjoint" + side:
            return np.linalg.inv(matrices) * np.linalg.det(matrices)[..., None, None]
        return matrices.swapaxes(-1, -2) if change == "transpose" + side else matrices

    x, y = image(d, layout, 2, 4, 4, 3), image(d, layout, 1, 4, 4, 3)
    product = laid_out(channels_last(operand(x, "X") @ operand(y, "Y"), "NCHW"), layout)
    descriptor = {"dataLayoutX": layout, "dataLayoutY": layout} | ({} if change == "plain" else {change: True})
    return d.layer("BatchMatMul", [x, y], product, descriptor)


def pooled(d, kind, layout, shape, window, algorithm, method="Exclude", rounding="Floor"):
    x = image(d, layout, *shape)
    last = channels_last(x.real, layout)
    spans = []
    for size, pool, stride, before, after in zip(shape[1:-1], *window.values(), strict=True):
        count = (np.floor if rounding == "Floor" else np.ceil)((size + before + after - pool) / max(stride, 1))
        starts = [i * stride - before for i in range(int(count) + 1)]
        starts = starts[:-1] if starts[-1] >= size else starts
        spans.append([(start, min(start + pool, size + after)) for start in starts])
    y = np.zeros((shape[0], *map(len, spans), shape[-1]))
    for at in np.ndindex(*y.shape[1:-1]):
        bounds = [axis[i] for axis, i in zip(spans, at, strict=True)]
        cells = last[(slice(None), *(np.s_[max(a, 0) : max(b, 0)] for a, b in bounds))].reshape(shape[0], -1, shape[-1])
        area = cells.shape[1] if method == "Exclude" else np.prod([b - a for a, b in bounds])
        if cells.size:
            results = {"Max": cells.max(1), "Average": cells.sum(1) / area, "L2": np.sqrt((cells**2).sum(1) / area)}
            y[(slice(None), *at)] = results[algorithm]
    descriptor = {"poolType": algorithm, "paddingMethod": method, "outputShapeRounding": rounding, "dataLayout": layout}
    return d.layer(kind, [x], laid_out(y, layout), descriptor | fields_of(window))


ALGORITHMS = ("Max", "Average", "L2")
POOL = {"pool": (3, 2), "stride": (2, 3), "before": (1, 0), "after": (1, 1)}


@case(algorithm=ALGORITHMS, method=["Exclude", "IgnoreValue"], rounding=["Floor", "Ceiling"])
def pooling(d, algorithm, method, rounding):
    return pooled(d, "Pooling2d", "NHWC", (2, 6, 6, 3), POOL, algorithm, method, rounding)


@case(ALL, algorithm=ALGORITHMS)
def pooling_channels_first(d, algorithm):
    return pooled(d, "Pooling2d", "NCHW", (2, 6, 7, 3), POOL, algorithm)


@case(
    algorithm=ALGORITHMS,
    window={
        "global": {"pool": (4, 5), "stride": (0, 0), "before": (0, 0), "after": (0, 0)},
        "only_padding": {"pool": (2, 2), "stride": (2, 1), "before": (2, 3), "after": (2, 0)},
    },
)
def pooling_at_the_limit(d, algorithm, window):
    return pooled(d, "Pooling2d", "NHWC", (1, 4, 5, 3), window, algorithm)


@case(layout=["NDHWC", "NCDHW"], algorithm=ALGORITHMS)
def pooling_3d(d, layout, algorithm):
    window = {"pool": (2, 3, 2), "stride": (1, 2, 3), "before": (1, 0, 0), "after": (0, 1, 1)}
    return pooled(d, "Pooling3d", layout, (1, 3, 5, 4, 2), window, algorithm, "IgnoreValue")


def resized(d, kind, layout, method, flag, descriptor):
    """Positions are in float32. There 11 x (26 / 22) falls short of 13, which moves a nearest neighbour."""
    x = image(d, layout, 1, 3, 26, 2)
    y = channels_last(x.real, layout)
    for axis, size in ((1, 7), (2, 22)):
        corner, last = flag == "alignCorners", y.shape[axis] - 1
        at = np.arange(size, dtype=np.float32) + np.float32(0.5 * (flag == "halfPixelCenters"))
        at *= np.float32(last + 1 - corner) / np.float32(size - corner)
        if method == "NearestNeighbor":
            y = y.take(np.floor(at + 0.5 * corner).astype(int), axis)
        else:
            at = np.clip(at - 0.5 * (flag == "halfPixelCenters"), 0, last)
            y = np.apply_along_axis(lambda row, at=at: np.interp(at, np.arange(row.size), row), axis, y)
    descriptor |= {"targetHeight": 7, "targetWidth": 22, "dataLayout": layout} | ({flag: True} if flag else {})
    return d.layer(kind, [x], laid_out(y, layout), descriptor)


@case(layout=LAYOUTS, method=["NearestNeighbor", "Bilinear"], flag=[None, "alignCorners", "halfPixelCenters"])
def resize(d, layout, method, flag):
    return resized(d, "Resize", layout, method, flag, {"method": method})


@case(["Float16", "QAsymmS8"])
def resize_bilinear(d):
    return resized(d, "ResizeBilinear", "NCHW", "Bilinear", None, {})
