"""Box suppression, and MediaPipe's operators."""

import itertools
import struct

import numpy as np
from flatbuffers import flexbuffers
from tflite_cases import Case, Draw, f32, i32, ints
from tflite_files import SAME, VALID, Graph, Op, const, feed, options

BOXES, CLASSES = 40, 4


def detection(d, dtype="float32", background=1, **changes):
    attributes = {
        "num_classes": CLASSES,
        "max_detections": 6,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.3,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    } | changes
    # No two scores are equal, since TFLite leaves the order of such classes open.
    scores = d.rng.permutation(256)[: BOXES * (CLASSES + background)].reshape(1, BOXES, -1).astype(np.uint8)
    anchors = d.values("uint8", (BOXES, 4), 60, 160)
    if dtype == "uint8":
        inputs = [d.input(dtype, 1, BOXES, 4), feed(scores, 1 / 256), const(anchors, 1 / 256)]
    else:
        inputs = [d.input(dtype, 1, BOXES, 6), feed(scores / np.float32(256)), const(anchors / np.float32(256))]
    return Op("TFLite_Detection_PostProcess", inputs, [f32() for _ in range(4)], bytes(flexbuffers.Dumps(attributes)))


def suppression(d):
    for dtype, changes in itertools.product(
        ("float32", "uint8"),
        (
            {},
            {"background": 0, "max_classes_per_detection": 3},
            {"use_regular_nms": True},
            {"use_regular_nms": True, "detections_per_class": 1},
        ),
    ):
        yield Case(f"TFLite_Detection_PostProcess {dtype} {changes}", detection(d, dtype, **changes))
    boxes, scores = d.input("float32", BOXES, 4), d.input("float32", BOXES, low=0, high=1)
    for most in (5, 50):
        inputs = [boxes, scores, most, ints(0.3, "float32"), ints(0.2, "float32")]
        yield Case("NON_MAX_SUPPRESSION_V4", Op("NON_MAX_SUPPRESSION_V4", inputs, [i32(), i32()]))
        for sigma in (0, 0.5):
            op = Op("NON_MAX_SUPPRESSION_V5", [*inputs, ints(sigma, "float32")], [i32(), f32(), i32()])
            yield Case("NON_MAX_SUPPRESSION_V5", op)


def pool_with_places(x, kernel, strides):
    """With the same padding."""
    sizes = [-(-size // stride) for size, stride in zip(x.shape[1:3], strides, strict=True)]
    totals = [
        max(0, (n - 1) * s + k - size) for n, s, k, size in zip(sizes, strides, kernel, x.shape[1:3], strict=True)
    ]
    padded = np.pad(x, [(0, 0), *[(t // 2, t - t // 2) for t in totals], (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, (1, 2))[:, :: strides[0], :: strides[1]]
    windows = windows.reshape(*windows.shape[:4], -1)
    return [windows.max(-1), (windows.argmax(-1) + 0.1).astype(np.float32)]


def mediapipe(d):
    """LiteRT's reference kernels lack these."""
    for kernel, padding in (((2, 3), SAME), ((4, 3), SAME), ((3, 2), VALID)):
        x, w, bias = d.input("float32", 1, 4, 6, 3), d.const("float32", 5, *kernel, 3), d.const("float32", 5)
        op = Op("Convolution2DTransposeBias", [x, w, bias], [f32()], struct.pack("<3i", padding + 1, 3, 2))
        shape = [1, 8, 18, 5] if padding == SAME else [1, 6 + kernel[0], 15 + kernel[1], 5]
        attributes = options("TransposeConv", padding=padding, strideH=2, strideW=3)
        yield Case(op.name, op, oracle=Op("TRANSPOSE_CONV", [shape, w, x, bias], [f32()], attributes))
    for kernel, strides in (((2, 3), (2, 3)), ((3, 4), (2, 1))):
        x = d.input("float32", 2, 6, 9, 3)
        attributes = struct.pack("<10i", 1, *strides[::-1], *kernel[::-1], 0, 0, 0, 0, 0)
        pool = Op("MaxPoolingWithArgmax2D", [x], [f32(), f32()], attributes)
        want = pool_with_places(x.feed, kernel, strides)
        yield Case(pool.name, pool, want)
        if kernel == strides:
            maxima = want[0].repeat(kernel[0], 1).repeat(kernel[1], 2)
            unpool = Op("MaxUnpooling2D", pool.outputs, [f32()], attributes)
            yield Case(unpool.name, Graph([pool, unpool]), [np.where(x.feed == maxima, x.feed, 0)])


def bilinear(picture, x, y):
    """With zeros outside."""
    height, width, _ = picture.shape
    rows, columns = (np.maximum(0, 1 - np.abs(at[..., None] - np.arange(n))) for at, n in ((y, height), (x, width)))
    return np.einsum("...h,...w,hwc->...c", rows, columns, picture)[None].astype(np.float32)


def affine(linear, x=0, y=0):
    matrix = np.eye(4)
    matrix[:2, :2], matrix[:2, 3] = linear, (x, y)
    return matrix


def turn(angle):
    return affine([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def landmarks(d):
    """The expected values follow MediaPipe's kernels, as products of 4 x 4 matrices."""
    picture, warp = d.input("float32", 1, 8, 9, 3), d.input("float32", 1, 8, 9, 2, low=-2, high=10)
    want = bilinear(picture.feed[0], *np.moveaxis(warp.feed[0], -1, 0))
    yield Case("Resampler", Op("Resampler", [picture, warp], [f32()]), [want])

    marks, subset = d.input("float32", 1, 10, 3, low=0, high=8), [1, 4, 5, 8, 9]
    size = {"output_height": 5, "output_width": 6}
    box = {"subset_idxs": subset, "left_rotation_idx": 2, "right_rotation_idx": 7, "target_rotation_radians": 0.25}
    attributes = bytes(flexbuffers.Dumps(size | box | {"scale_x": 1.5, "scale_y": 1.25}))
    crop = Op("Landmarks2TransformMatrix", [marks], [f32()], attributes, version=2)
    points = marks.feed[0] * [1, 1, 0] @ np.eye(3, 4) + [0, 0, 0, 1]
    angle = 0.25 - np.arctan2(*(points[7] - points[2])[1::-1])
    upright = points[subset] @ turn(angle).T
    centre = turn(-angle) @ (upright.max(0) + upright.min(0)) / 2
    stretch = affine(np.diag(np.ptp(upright, axis=0)[:2] * [1.5 / 6, 1.25 / 5]))
    matrix = affine(np.eye(2), *centre[:2]) @ turn(-angle) @ stretch @ affine(np.eye(2), -3, -2.5)
    yield Case(crop.name, crop, [matrix[None].astype(np.float32)])

    op = Op("TransformLandmarks", [marks, *crop.outputs], [f32()], bytes(flexbuffers.Dumps({})), version=2)
    want = np.hstack([(points @ matrix.T)[:, :2], marks.feed[0, :, 2:]])
    yield Case(op.name, Graph([crop, op]), [want[None].astype(np.float32)])

    op = Op("TransformTensorBilinear", [picture, *crop.outputs], [f32()], bytes(flexbuffers.Dumps(size)), version=2)
    rows, columns = np.mgrid[:5, :6] + 0.5
    x, y = (row[0] * columns + row[1] * rows + row[3] - 0.5 for row in matrix[:2])
    inside = (x >= 0) & (x <= 8) & (y >= 0) & (y <= 7)
    assert 0.2 < inside.mean() < 0.9
    yield Case(op.name, Graph([crop, op]), [bilinear(picture.feed[0], x, y) * inside[..., None]])


def cases():
    for family in (suppression, mediapipe, landmarks):
        yield from family(Draw(family.__name__))
