"""Recurrent layers, control flow and variables."""

import itertools

import numpy as np
from tflite_cases import Case, Draw, f32, i32, ints, moved
from tflite_files import NONE, RELU, RELU6, TANH, Graph, Op, Tensor, const, feed, options, state

BATCH, STEPS, FEATURES, CELLS, PROJECTED = 2, 5, 7, 6, 4


def twice(op, x):
    """Runs an operator a second time on `x`, so that its outputs show the state that the first time left."""
    again = Op(op.name, [x, *op.inputs[1:]], [y.like() for y in op.outputs], op.options, op.intermediates)
    return Graph([op, again], outputs=op.outputs + again.outputs)


def sequence(d, dtype="float32", time_major=False):
    return d.input(dtype, *{True: (STEPS, BATCH), False: (BATCH, STEPS), None: (BATCH,)}[time_major], FEATURES)


def lstm_weights(make, traits, projected=PROJECTED):
    """Inputs 1 to 17, and 20 to 23. `make(role, *shape)` gives each."""
    outputs = projected if "projection" in traits else CELLS
    gates = [gate > 0 or "coupled" not in traits for gate in range(4)]

    def each(role, *shape, present=True):
        return [make(role, *shape) if present and has_gate else None for has_gate in gates]

    peepholes = each("peephole", CELLS, present="peepholes" in traits)
    projection = [make("weights", outputs, CELLS), make("bias", outputs)] if "projection" in traits else [None, None]
    recurrent = each("weights", CELLS) if "diagonal" in traits else each("weights", CELLS, outputs)
    operands = each("weights", CELLS, FEATURES) + recurrent + peepholes[:2] + peepholes[3:] + each("bias", CELLS)
    return operands + projection, each("norm", CELLS, present="norm" in traits), outputs


def lstm(x, operands, y, time_major, intermediates=(), **attributes):
    if time_major is None:
        return Op("LSTM", [x, *operands], [y], options("LSTM", **attributes), intermediates)
    attributes = options("UnidirectionalSequenceLSTM", timeMajor=time_major, **attributes)
    return Op("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *operands], [y], attributes, intermediates)


VARIANTS = ["", "coupled", "peepholes", "coupled peepholes", "projection", "norm", "coupled peepholes projection norm"]


def float_lstms(d):
    def make(_role, *shape):
        return d.const("float32", *shape, low=-0.7, high=0.7)

    rows = [(traits, major, TANH) for traits in VARIANTS for major in (False, True, None)]
    for traits, time_major, activation in [*rows, ("", False, RELU), ("diagonal", False, TANH)]:
        operands, norms, outputs = lstm_weights(make, traits)
        operands += [state("float32", (BATCH, outputs)), state("float32", (BATCH, CELLS)), *norms]
        more = {"cellClip": 0.6, "projClip": 0.5} if time_major else {}
        more |= {"diagonalRecurrentTensors": True} if traits == "diagonal" else {}
        op = lstm(
            sequence(d, time_major=time_major), operands, f32(), time_major, fusedActivationFunction=activation, **more
        )
        yield Case(f"{op.name} {traits}", twice(op, sequence(d, time_major=time_major)))
    for traits, time_major, merge, auxiliary in (
        ("", False, False, None),
        ("peepholes projection", True, True, None),
        ("coupled", True, False, "with weights"),
        ("", False, False, "alone"),
        ("", True, True, "alone"),
    ):
        (forward, _, outputs), (backward, _, _) = lstm_weights(make, traits), lstm_weights(make, traits)
        states = [state("float32", (BATCH, size)) for size in (outputs, CELLS) * 2]
        extra = [sequence(d, time_major=time_major) if auxiliary else None]
        extra += [w and make("", *w.shape) if auxiliary == "with weights" else None for w in forward[:4] * 2]
        attributes = options(
            "BidirectionalSequenceLSTM", fusedActivationFunction=TANH, mergeOutputs=merge, timeMajor=time_major
        )
        inputs = [sequence(d, time_major=time_major), *forward, *backward, *states, *extra]
        op = Op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [f32() for _ in range(2 - merge)], attributes)
        yield Case(f"{op.name} {traits}", twice(op, sequence(d, time_major=time_major)))
    inputs = [sequence(d, time_major=None), state("float32", (BATCH, CELLS)), make("", 4 * CELLS, FEATURES + CELLS)]
    inputs += [make("", 4 * CELLS), state("float32", (BATCH, CELLS))]
    op = Op("LSTM", inputs, [f32() for _ in range(4)], options("LSTM", fusedActivationFunction=TANH, kernelType=1))
    yield Case("LSTM basic", twice(op, sequence(d, time_major=None)))

    def hybrid(role, *shape):
        return const(d.values("int8", shape), d.rng.uniform(0.002, 0.006)) if role == "weights" else make(role, *shape)

    for traits in ("", "projection"):
        x = sequence(d)
        stored, _, outputs = lstm_weights(hybrid, traits)
        real = [const(w.data * np.float32(w.scale)) if w and w.scale else w for w in stored]
        states = [state("float32", (BATCH, outputs)), state("float32", (BATCH, CELLS))]
        op, oracle = (
            lstm(x, weights + states, f32(), False, fusedActivationFunction=TANH) for weights in (stored, real)
        )
        yield Case(f"{op.name} with int8 weights {traits}", op, oracle=oracle)


def integer_lstms(d):
    def make(role, *shape):
        if role == "bias":
            return const(d.values("int32", shape, -3000, 3000), 1e-4)
        if role == "weights":
            return const(d.values("int8", shape, -127), d.rng.uniform(0.003, 0.008))
        return const(d.values("int16", shape), d.rng.uniform(1e-5, 4e-5))

    for (traits, time_major), exponent in zip(
        itertools.product(VARIANTS, (False, True, None)), itertools.cycle((-11, -15, -12, -9))
    ):
        # LiteRT's integer kernel takes the number of outputs for that of the peepholes.
        operands, norms, outputs = lstm_weights(make, traits, CELLS if "peepholes" in traits else PROJECTED)
        y = d.output("int8", 1)
        operands += [
            state("int8", (BATCH, outputs), y.scale, y.zero_point),
            state("int16", (BATCH, CELLS), 2.0**exponent),
        ]
        hidden = d.output("int8", 1) if "projection" in traits else y.like()
        intermediates = [d.output("int16", 8) for _ in range(4)] + [hidden]
        x = sequence(d, "int8", time_major)
        more = {"cellClip": 0.6, "projClip": 0.5} if time_major else {}
        op = lstm(x, operands + norms, y, time_major, intermediates, fusedActivationFunction=TANH, **more)
        yield Case(f"{op.name} int8 {traits}", twice(op, feed(d.values("int8", x.shape), x.scale, x.zero_point)))


def rnns(d):
    def layer():
        shapes = (CELLS, FEATURES), (CELLS, CELLS), (CELLS,)
        return [d.const("float32", *shape, low=-0.6, high=0.6) for shape in shapes] + [state("float32", (BATCH, CELLS))]

    for activation, time_major in ((TANH, False), (RELU6, True), (NONE, True)):
        op = moved(
            "RNN", sequence(d, time_major=None), *layer(), options=options("RNN", fusedActivationFunction=activation)
        )
        yield Case("RNN", twice(op, sequence(d, time_major=None)))
        x, later = sequence(d, time_major=time_major), sequence(d, time_major=time_major)
        shared = {"fusedActivationFunction": activation, "timeMajor": time_major}
        op = moved("UNIDIRECTIONAL_SEQUENCE_RNN", x, *layer(), options=options("SequenceRNN", **shared))
        yield Case(op.name, twice(op, later))
        extra = {TANH: [None] * 3, RELU6: [later, layer()[0], layer()[0]], NONE: [later, None, None]}[activation]
        attributes = options("BidirectionalSequenceRNN", mergeOutputs=time_major, **shared)
        op = moved(
            "BIDIRECTIONAL_SEQUENCE_RNN", x, *layer(), *layer(), *extra, options=attributes, count=2 - time_major
        )
        yield Case(op.name, twice(op, later))
    given = feed(d.values("float32", (BATCH, CELLS)), isVariable=True)
    op = moved("RNN", sequence(d, time_major=None), *layer()[:3], given, options=options("RNN"))
    yield Case("RNN whose state is an input", twice(op, sequence(d, time_major=None)))
    memory = 3
    for dtype, rank in itertools.product(("float32", "int8"), (1, 2)):
        x = sequence(d, dtype, None)
        if dtype == "float32":
            operands = [d.const(dtype, CELLS, FEATURES), d.const(dtype, CELLS, memory), d.const(dtype, CELLS // rank)]
            operands += [state(dtype, (BATCH, CELLS * memory))]
        else:
            operands = [
                const(d.values(dtype, (CELLS, FEATURES)), 0.004),
                const(d.values("int16", (CELLS, memory), -512, 512), 0.002),
            ]
            operands += [const(d.values("int32", CELLS // rank), 1e-6), state("int16", (BATCH, CELLS * memory), 5e-4)]
        op = Op("SVDF", [x, *operands], [d.output(dtype, 4)], options("SVDF", rank=rank, fusedActivationFunction=RELU))
        yield Case(f"SVDF {dtype}", twice(op, feed(d.values(dtype, x.shape), x.scale, x.zero_point)))


def function_of_one(name, shape):
    x = f32(shape)
    return Graph([Op(name, [x], [f32(shape)])], [x])


def counting_loop(initial, limit, step):
    """The main graph, the condition and the body of `for i in range(limit): values = step(*values)`."""
    i, values = i32(), [x.like(x.shape) for x in initial]
    condition = Graph([Op("LESS", [i, limit], [Tensor("bool")])], [i, *values])
    ops, results = step(*values)
    count = Op("ADD", [i, 1], [i32()], options("Add"))
    body = Graph([count, *ops], [i, *values], [*count.outputs, *results])
    attributes = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    return [
        Graph([Op("WHILE", [0, *initial], [i32(), *[x.like(x.shape) for x in initial]], attributes)]),
        condition,
        body,
    ]


def handle(name):
    return Op("VAR_HANDLE", [], [Tensor("resource")], options("VarHandle", sharedName=name, container=""))


def control(d):
    x = d.input("float32", 2, 3)
    branches = [function_of_one(name, x.shape) for name in ("NEG", "ABS", "TANH")]
    for condition in (True, False):
        op = Op("IF", [feed([condition]), x], [f32()], options("If", thenSubgraphIndex=1, elseSubgraphIndex=2))
        yield Case(f"IF {condition}", [Graph([op]), *branches[:2]])
    for index in (-1, 0, 1, 2, 3):
        op = Op("STABLEHLO_CASE", [ints(index), x], [f32()], options("StablehloCase", branchSubgraphIndices=[1, 2, 3]))
        want = [-x.feed, np.abs(x.feed), np.tanh(x.feed)][min(index, 2)]
        yield Case(f"STABLEHLO_CASE {index}", [Graph([op]), *branches], [want])
    op = moved(
        "STABLEHLO_COMPOSITE", x, options=options("StableHLOComposite", name="a.b", decompositionSubgraphIndex=1)
    )
    yield Case("STABLEHLO_COMPOSITE", [Graph([op]), branches[2]], [np.tanh(x.feed)])

    weights = const(d.values("int8", (4, 3)), [0.01, 0.02, 0.03, 0.04])
    parameters = [f32(x.shape), Tensor("int8", (4, 3), weights.scale)]
    layer = Graph([Op("FULLY_CONNECTED", parameters, [f32()], options("FullyConnected"))], parameters)
    want = (x.feed @ weights.data.T * weights.scale).astype(np.float32)
    for op in (
        Op("IF", [feed([True]), x, weights], [f32()], options("If", thenSubgraphIndex=1, elseSubgraphIndex=1)),
        moved("STABLEHLO_COMPOSITE", x, weights, options=options("StableHLOComposite", decompositionSubgraphIndex=1)),
    ):
        yield Case(f"{op.name} is given quantised weights", [Graph([op]), layer], [want])

    def multiplies(y, w):
        op = Op("FULLY_CONNECTED", [y, w], [f32(y.shape)], options("FullyConnected"))
        return [op], [*op.outputs, w]

    def grows(y):
        op = moved("CONCATENATION", y, y, options=options("Concatenation", axis=1))
        return [op], op.outputs

    for limit in (0, 3):
        yield Case(f"WHILE {limit} times", counting_loop([x, d.const("float32", 3, 3)], limit, multiplies))
        yield Case(f"WHILE grows {limit} times", counting_loop([x], limit, grows))


def variables(d):
    for dtype in ("int8", "uint8", "int16"):
        op = Op("CAST", [state(dtype, (3,), 0.5, 100)], [i32()])
        yield Case(f"the first value of a variable {dtype} tensor", op)

    def accumulate(variable, x):
        old, new = f32((3,)), f32((3,))
        return [
            Op("READ_VARIABLE", [variable], [old]),
            Op("ADD", [old, x], [new], options("Add")),
            Op("ASSIGN_VARIABLE", [variable, new], []),
        ]

    setup = [handle("a"), handle("b")]
    setup += [Op("ASSIGN_VARIABLE", [*op.outputs, d.const("float32", 3)], []) for op in setup]
    setup = Graph(setup, outputs=[])
    x, a, b = d.input("float32", 3), handle("a"), handle("b")
    reads = [Op("READ_VARIABLE", op.outputs, [f32((3,))]) for op in (a, b)]
    once = Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    first = accumulate(*a.outputs, x)
    ops = [once, b, a, *first, once, *accumulate(*a.outputs, x), *reads]
    yield Case("variables", [Graph(ops, outputs=[*first[0].outputs, *reads[0].outputs, *reads[1].outputs]), setup])
    main, *loop = counting_loop([*a.outputs, x], 4, lambda variable, y: (accumulate(variable, y), [variable, y]))
    once = Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=3))
    read = Op("READ_VARIABLE", [main.ops[0].outputs[1]], [f32((3,))])
    want = [setup.ops[2].inputs[1].data + 4 * x.feed]
    yield Case("a variable in a loop", [Graph([once, a, *main.ops, read]), *loop, setup], want)


def cases():
    for family in (float_lstms, integer_lstms, rnns, control, variables):
        yield from family(Draw(family.__name__))
