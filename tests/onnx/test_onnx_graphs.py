"""Control flow, sequences, functions and names, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_cases import check, floats, peer_outputs, text_model

X = floats(3, 4)

CAPTURES = """g (float[N, 4] x, bool outer, bool inner) => (float[N, 4] y) <float[4] w = {1, 2, 3, 4}> {
    twice = Add (x, x)
    y = If (outer) <
        then_branch = a () => (float[N, 4] r) {
            r = If (inner) <
                then_branch = b () => (float[N, 4] s) { s = Mul (twice, w) },
                else_branch = c () => (float[N, 4] t) { t = Identity (x) }>
        },
        else_branch = d () => (float[N, 4] u) { u = Sub (w, x) }>
}"""

RANKS_DIFFER = """g (float[N, 4, 1] x, bool c) => (float[] y) <int64[1] last = {2}, float[4] w = {1, 2, 3, 4}> {
    z = If (c) <
        then_branch = a () => (float[] r) { r = Squeeze (x, last) },
        else_branch = b () => (float[] s) { s = Identity (x) }>
    y = BatchNormalization (z, w, w, w, w)
}"""

UNTAKEN_BRANCH_DOES_NOT_FIT = """g (float[N, M] x, bool c) => (float[] y) <int64[1] five = {5}> {
    y = If (c) <
        then_branch = a () => (float[] r) { r = Reshape (x, five) },
        else_branch = b () => (float[] s) { s = Neg (x) }>
}"""

GROWING = """g (float[N, 4] x, int64 trips) => (float[M, 4] all, float[T] sums) {
    all, sums = Loop (trips, , x) <body = b (int64 i, bool c, float[] rows) => (bool d, float[] more, float sum) {
        d = Identity (c)
        row = Gather (x, i)
        scaled = Mul (x, row)
        more = Concat <axis = 0> (rows, scaled)
        sum = ReduceSum <keepdims = 0> (more)
    }>
}"""

RANK_GROWS = """g (float[N, 4] x, int64 trips) => (float[] y) <int64[1] zero = {0}> {
    y = Loop (trips, , x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w) {
        d = Identity (c)
        w = Unsqueeze (v, zero)
    }>
}"""

COUNTS_IN_A_VECTOR = """g (float[N, 4] x, int64 trips, bool[1] go) => (float[] y) {
    y = Loop (trips, go) <body = b (int64[1] i, bool[1] c) => (bool[1] d, float[1, 4] row) {
        d = Identity (c)
        row = Gather (x, i)
    }>
}"""

SCAN = """g (float[3] first, float[3, T] x, float[T, 3] y) => (float[3] last, float[3, T] a, float[T, 3] b) {
    last, a, b = Scan (first, x, y) <num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [0, 1],
                                     scan_output_axes = [1, 0], scan_output_directions = [0, 1],
        body = s (float[3] state, float[3] p, float[3] q) => (float[3] next, float[3] m, float[3] n) {
            m = Mul (state, p)
            next = Add (m, q)
            n = Sub (next, first)
        }>
}"""

SEQUENCES = """g (float[N, 4] x, int64 trips) => (float[] joined, float[] item, int64 length)
    <int64 one = {1}, int64 three = {3}> {
    parts = SplitToSequence <axis = 1> (x, three)
    more = Loop (trips, , parts) <body = b (int64 i, bool c, seq(float) s) => (bool d, seq(float) t) {
        d = Identity (c)
        old = SequenceAt (s, i)
        new = Neg (old)
        t = SequenceInsert (s, new, one)
    }>
    mapped = SequenceMap (more, x) <body = m (float[] a, float[] whole) => (float[] z) {
        top = ReduceMax <keepdims = 0> (whole)
        z = Mul (a, top)
    }>
    fewer = SequenceErase (mapped)
    joined = ConcatFromSequence <axis = -1> (fewer)
    item = SequenceAt (mapped, one)
    length = SequenceLength (fewer)
}"""

OPTIONALS = """g (float[N, 4] x, bool c) => (float[N, 4] y) {
    maybe = If (c) <
        then_branch = a () => (optional(float[N, 4]) r) { r = Optional (x) },
        else_branch = b () => (optional(float[N, 4]) s) { s = Optional <type = float[N, 4]> () }>
    has = OptionalHasElement (maybe)
    y = If (has) <
        then_branch = d () => (float[N, 4] t) { t = OptionalGetElement (maybe) },
        else_branch = e () => (float[N, 4] u) { u = Neg (x) }>
}"""

FUNCTIONS = """g (float[N, 4] x, bool c) => (float[N, 4] y, float[N, 4] z) <float low = {-0.2}> {
    y = local.Outer <slope = 0.5> (x, c)
    z = local.Inner (y, low)
}
<domain: "local", opset_import: ["": 21, "local": 1]>
Outer <slope> (a, c) => (y) {
    y = If (c) <
        then_branch = t () => (float[] r) { r = local.Inner <alpha: float = @slope> (a) },
        else_branch = e () => (float[] s) { s = Neg (a) }>
}
<domain: "local", opset_import: ["": 21]>
Inner <alpha: float = 0.3> (x, low) => (z) {
    y = LeakyRelu <alpha: float = @alpha> (x)
    z = Clip (y, low)
}"""

SIZE_FROM_DATA = """g (float[N, 4] x) => (float[M] y) <float zero = {0}> {
    positive = Greater (x, zero)
    places = NonZero (positive)
    rows = Transpose (places)
    kept = GatherND (x, rows)
    y = Softmax (kept)
}"""

TRUE, FALSE = np.array(True), np.array(False)


@pytest.mark.parametrize(
    "text, arrays",
    [
        (CAPTURES, [X, TRUE, TRUE]),
        (CAPTURES, [X, TRUE, FALSE]),
        (CAPTURES, [X, FALSE, TRUE]),
        (RANKS_DIFFER, [X[..., None], TRUE]),
        (RANKS_DIFFER, [X[..., None], FALSE]),
        (UNTAKEN_BRANCH_DOES_NOT_FIT, [X, FALSE]),
        (GROWING, [X, np.array(3)]),
        (GROWING, [X, np.array(0)]),
        (RANK_GROWS, [X, np.array(2)]),
        (COUNTS_IN_A_VECTOR, [X, np.array(2), TRUE[None]]),
        (COUNTS_IN_A_VECTOR, [X, np.array(0), TRUE[None]]),
        (SCAN, [floats(3), X, floats(4, 3)]),
        (SEQUENCES, [X, np.array(3)]),
        (OPTIONALS, [X, TRUE]),
        (OPTIONALS, [X, FALSE]),
        (FUNCTIONS, [X, TRUE]),
        (SIZE_FROM_DATA, [X]),
    ],
    ids=lambda value: next((name for name, text in globals().items() if text is value), ""),
)
def test_matches_onnx_runtime(ulna, text, arrays):
    check(ulna, text_model(text), arrays)


def test_a_scan_of_nothing_has_the_declared_sizes(ulna):
    first = floats(3)
    check(ulna, text_model(SCAN), [first, floats(3, 0), floats(0, 3)], wanted=[first, floats(3, 0), floats(0, 3)])


def test_nodes_may_stand_in_any_order(ulna):
    model, arrays = text_model(CAPTURES), [X, TRUE, TRUE]
    wanted = peer_outputs(model, arrays)
    model.graph.node.reverse()
    check(ulna, model, arrays, wanted=wanted)


def test_one_name_may_stand_for_two_sizes(ulna):
    model = text_model("g (float[N] a, float[N] b) => (float[N] y) { y = Concat <axis = 0> (a, b) }")
    check(ulna, model, [X[0], X[1, :2]], wanted=[X.ravel()[:6]])


def test_an_inner_tensor_can_be_asked_for(ulna):
    (twice,) = ulna.run(text_model(CAPTURES).SerializeToString(), [X, TRUE, TRUE], "--output", "twice")
    np.testing.assert_array_equal(twice, X + X)


def doubling_functions(levels):
    header = '<domain: "local", opset_import: ["": 21, "local": 1]>'
    calls = [f"{header} F{i} (x) => (y) {{ t = local.F{i + 1} (x) y = local.F{i + 1} (t) }}" for i in range(levels)]
    last = f"{header} F{levels} (x) => (y) {{ y = Neg (x) }}"
    return " ".join(["g (float[3, 4] x) => (float y) { y = local.F0 (x) }", *calls, last])


@pytest.mark.parametrize(
    "text, words",
    [
        ("g (float[3, 4] x) => (float y) { y = Add (x, z) z = Neg (y) }", "cycle"),
        ("g (float[] x) => (float y) { y = Add (x) }", "input 1 is missing"),
        ("g (float[] x) => (float y) { y = Neg (x, x) }", "input 1 is not supported"),
        ("g (float[3, 4] x) => (float y) { y = Add (x, z) }", '"z" is read but never defined'),
        ("g (float[3, 4] x) => (float y) { y = Neg (x) y = Abs (x) }", '"y" is defined twice'),
        ("g (float[3, 4] x) => (float z) { y = Neg (x) }", '"z" is read but never defined'),
        ("g (string[3, 4] x) => (float y) { y = Identity (x) }", 'the input "x" is string'),
        ("g (float[3, 4] x) => (seq(float) y) { y = SequenceConstruct (x) }", 'the output "y" is sequence'),
        (
            "g (float[3, 4] x) => (float y) <int64 i = {1}> { s = SequenceConstruct (x) y = SequenceAt (s, i) }",
            "position 1 is out of range",
        ),
        (
            'g (float[3, 4] x) => (float y) { y = local.F (x) } <domain: "local", opset_import: ["local": 1]>'
            "F (x) => (y) { y = local.F (x) }",
            "nested more than 64 deep",
        ),
        pytest.param(doubling_functions(40), "too many nodes", id="doubling functions"),
    ],
)
def test_refusals(ulna, text, words):
    assert words in ulna.refusal(text_model(text).SerializeToString(), [X])


def test_every_unsupported_node_is_listed(ulna):
    model = text_model("g (float[3, 4] x) => (float y) { a = local.First (x) b = Transpose (a) y = local.Second (b) }")
    message = ulna.refusal(model.SerializeToString(), [X])
    assert "local.First" in message and "local.Second" in message and "Transpose" not in message
