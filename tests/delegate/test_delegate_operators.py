"""The importer's cases through the delegate, which shows that every attribute arrives."""

import re

import pytest
from delegated import interpreter_for
from test_operators import CASES
from tflite_files import run_interpreter

KEPT = re.compile(r"STABLEHLO_.*|.*LSTM|.*RNN|SVDF|IF|WHILE|CALL_ONCE|VAR_HANDLE|.*_VARIABLE|REDUCE_WINDOW")
KEPT_FOR_A_TENSOR = re.compile("an operand that nothing defines|the first value of a variable")
# These need version 2, and LiteRT hides the version of a custom operator that it does not know.
UNVERSIONED = {"Landmarks2TransformMatrix", "TransformLandmarks", "TransformTensorBilinear"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_matches_litert_alone(case, capfd):
    is_ours = not any(KEPT.fullmatch(op.name) or op.name in UNVERSIONED for graph in case.graphs for op in graph.ops)
    is_ours &= not KEPT_FOR_A_TENSOR.search(case.name)
    if not is_ours and (case.want or case.oracle):
        pytest.skip("it stays with LiteRT, which is not the judge of this case")
    interpreter = interpreter_for(case.content(), experimental_op_resolver_type=case.resolver)
    log = "".join(capfd.readouterr())
    assert ("LiteRT keeps" not in log) == is_ours, log
    case.check(run_interpreter(interpreter, case.graphs[0].feeds), case.expected(), case.cpu_steps, "delegated")
