"""Every operator against LiteRT's reference kernels: on ref as imported and as rewritten, and on cpu."""

import numpy as np
import pytest
import tflite_cases_detection
import tflite_cases_elementwise
import tflite_cases_layers
import tflite_cases_movement
import tflite_cases_stateful
from tflite_cases import Case, f32, ints
from tflite_files import Op, Tensor, feed, options, schema

TABLES = (
    tflite_cases_detection,
    tflite_cases_elementwise,
    tflite_cases_layers,
    tflite_cases_movement,
    tflite_cases_stateful,
)
CASES = [case for table in TABLES for case in table.cases()]
RANDOM = {"RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_matches_litert(ulna, case):
    content, main, wanted = case.content(), case.graphs[0], case.expected()
    for flags, steps in (
        (["--backend", "ref", "--no-optimize"], case.ref_steps),
        (["--backend", "ref"], case.ref_steps),
        (["--backend", "cpu"], case.cpu_steps),
    ):
        case.check(ulna.run(content, main.feeds, *flags), wanted, steps, flags)


def test_every_other_builtin_is_refused_by_name(ulna):
    tested = {op.name for case in CASES for graph in case.graphs for op in graph.ops} | RANDOM
    tested |= {"CUSTOM", "DENSIFY"}  # See test_files.py.
    for name in vars(schema.BuiltinOperator).keys() - tested:
        if not name.startswith("_"):
            x = ints([1], "float32")
            message = ulna.refusal(Case(name, Op(name, [x], [f32()])).content(), [x.feed])
            assert f"({name})" in message and "does not have this operator" in message


@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("RANDOM_UNIFORM", 0.5, 12**-0.5), ("RANDOM_STANDARD_NORMAL", 0, 1)]
)
def test_random_numbers_have_their_distribution_and_follow_the_seed(ulna, name, mean, deviation):
    content = Case(name, Op(name, [[100, 200]], [f32()], options("Random", seed=1, seed2=2))).content()
    first, again, other = (ulna.run(content, [], "--seed", seed)[0] for seed in (0, 0, 1))
    assert first.shape == (100, 200)
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.03)
    assert (first == again).all() and (first != other).any()


def test_multinomial_draws_classes_by_their_logits(ulna):
    with np.errstate(divide="ignore"):
        chances = np.array([[0.1, 0, 0.9, 0], [0.25] * 4], np.float32)
        logits = feed(np.log(chances) + 50)
    op = Op("MULTINOMIAL", [logits, 10000], [Tensor("int64")], options("Random"))
    (samples,) = ulna.run(Case("", op).content(), [logits.feed])
    shares = np.array([np.bincount(row, minlength=4) for row in samples]) / 10000
    assert shares == pytest.approx(chances, abs=0.02)
    assert not shares[chances == 0].any()
