"""Every layer, against NumPy."""

import re
from dataclasses import replace

import armnn_cases_lstm  # noqa: F401
import armnn_cases_math  # noqa: F401
import armnn_cases_movement  # noqa: F401
import armnn_cases_windows  # noqa: F401
import numpy as np
import pytest
from armnn_cases import CASES, check
from armnn_files import SCHEMA, Tensor, assemble, pack_all

ONE_OF_EACH = {case.layer.kind: case for case in CASES}


@pytest.fixture(scope="module")
def files():
    """By a case's name, its file and its inputs."""
    networks, feeds = zip(*(case.assemble() for case in CASES), strict=True)
    return dict(zip((case.name for case in CASES), zip(pack_all(networks), feeds, strict=True), strict=True))


def test_every_layer_has_a_case():
    union = re.search(r"union Layer \{(.*?)\}", SCHEMA.read_text(), re.DOTALL)[1]
    elsewhere = {"Input", "Output", "Constant", "Merge", "Switch", "StandIn"}
    assert set(re.findall(r"(\w+)Layer", union)) == set(ONE_OF_EACH) | elsewhere


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_layer(ulna, files, case):
    for flags in (["--backend", "ref", "--no-optimize"], ["--backend", "cpu"]):
        for got, want in zip(ulna.run(*files[case.name], *flags), case.layer.outputs, strict=True):
            check(got, want)


def assert_result_or_message(ulna, save, name, content, feeds):
    inputs = [word for index, array in enumerate(feeds) for word in ("-i", save(f"{index}.npy", array))]
    done = ulna("run", save("model", content), *inputs, status=None, timeout=60)
    assert done.returncode == 0 or (done.returncode == 1 and done.stderr), (name, done)


def test_an_input_of_no_rank_and_another_type_gives_a_result_or_a_message(ulna, save):
    """An operator checks its operands only once their ranks are known, so an importer cannot count on that."""
    variants = []
    for case in {(case.layer.kind, case.layer.inputs[0].scale is None): case for case in CASES}.values():
        for place, x in enumerate(x for x in dict.fromkeys(case.layer.inputs) if not x.constant):
            other = Tensor("Float32", x.data) if x.scale is not None else Tensor("QAsymmS8", x.data * 0, 0.5)
            other.fields = {"dimensionality": 0}
            inputs = [other if y is x else y for y in case.layer.inputs]
            variants.append(((case.name, place), *assemble(replace(case.layer, inputs=inputs), versions=case.versions)))
    names, networks, feeds = zip(*variants, strict=True)
    for name, content, arrays in zip(names, pack_all(networks), feeds, strict=True):
        assert_result_or_message(ulna, save, name, content, arrays)


def test_changed_bytes_give_a_result_or_a_message(ulna, files, save):
    """Small numbers pass the verifier more often than random ones, and so reach the importers."""
    random = np.random.default_rng(0)
    for case in ONE_OF_EACH.values():
        intact, feeds = files[case.name]
        for _ in range(4):
            content = np.frombuffer(intact, np.uint8).copy()
            content[random.integers(2, content.size // 4, 2) * 4] = random.choice([0, 1, 2, 3, 5, 255], 2)
            assert_result_or_message(ulna, save, case.name, content.tobytes(), feeds)
