"""What the tests of the Python package share. Without the package, importing this skips a whole file."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from tiny_models import dense, model, value

ulna = pytest.importorskip("ulna", reason="the Python package is not built: configure with -DULNA_PYTHON=ON")

ROOT = Path(__file__).resolve().parents[2]


def python(*arguments, cwd=None, status=0):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def script(code, *arguments):
    """Runs `code` in a new interpreter, which must end well and silently on standard error. Returns its output."""
    done = python("-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(code), *arguments)
    assert done.stderr == ""
    return done.stdout


def refused(text):
    return pytest.raises(ulna.Error, match=re.escape(text))


def counting_loop():
    """Adds 1 to "x", "count" times."""
    nodes = [helper.make_node("Add", ["sum", "one"], ["next"]), helper.make_node("Identity", ["go"], ["again"])]
    inputs = [value("i", [], "int64"), value("go", [], "bool"), value("sum", [1])]
    body = helper.make_graph(nodes, "body", inputs, [value("again", [], "bool"), value("next", [1])])
    loop = helper.make_node("Loop", ["count", "", "x"], ["y"], body=body)
    return model([loop], [value("count", [], "int64"), value("x", [1])], [value("y", [1])], {"one": np.float32([1])})


def run_guide(with_ray):
    """Runs the code of docs/python.md in the current folder, on the models that it names. Returns its variables."""
    swish = helper.make_node("Swish", ["x"], ["y"], domain="com.example", beta=2.0)
    graph = helper.make_graph([swish], "swish", [value("x", [1, 4])], [value("y", [1, 4])])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.example", 1)]
    Path("swish.onnx").write_bytes(helper.make_model(graph, opset_imports=opsets).SerializeToString())
    Path("model.onnx").write_bytes(dense())

    text = (ROOT / "docs/python.md").read_text()
    variables = {"__name__": "__main__"}
    for block in re.findall(r"```python\n(.*?)```", text if with_ray else text.split("\n## Ray\n")[0], re.DOTALL):
        exec(block, variables)
    return variables
