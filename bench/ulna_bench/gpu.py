"""Times the OpenCL backend beside PyTorch with cuDNN under CUDA graphs, in short interleaved rounds on one GPU.

PyTorch has its batch norms folded, TF32 off, its tensors on the device, and the quicker of its two memory formats. A
call of either engine ends when the device is done. Outputs are checked against PyTorch's in float32.
"""

import argparse
import copy
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.fx.experimental.optimization

from ulna_bench.build_onnx import create, imitate_training, pictures
from ulna_bench.measure import ROUND_SECONDS
from ulna_bench.process import Engine, Entrant
from ulna_bench.suite import cases_at

ROOT = Path(__file__).parents[2]
HEADLINE = ("mobilenet_v2", "resnet50")
ARCHITECTURES = (*HEADLINE, "minilm_l6", "vit_s16")
BATCHES = (1, 32)
# The error's norm as a share of the output's. PyTorch's own in float16 is printed beside Ulna's.
MOST_ERROR = {"fp32": 1e-4, "fp16": 2e-2}
WAYS = {"on device": ["on_device=1"], "tuned": ["on_device=1", "tune=1"], "from host": []}

Round = Callable[[float], float]


def make(architecture: str, batch: int) -> tuple[Any, dict[str, Any], str]:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model, inputs, output = create(architecture, rng)
    with torch.no_grad():
        imitate_training(model, rng)
    batched = {name: pictures(rng, batch) if x.ndim == 4 else x.repeat(batch, 1) for name, x in inputs.items()}
    return model, batched, output


def export(architecture: str, batch: int, folder: Path) -> None:
    torch.set_num_threads(1)
    model, inputs, output = make(architecture, batch)
    folder.mkdir(parents=True, exist_ok=True)
    for index, tensor in enumerate(inputs.values()):
        np.save(folder / f"input_{index}.npy", tensor.numpy())
    path = folder / "model.onnx"
    torch.onnx.export(model, (), path, kwargs=inputs, output_names=[output], external_data=False, verbose=False)


def capture(model: Any, inputs: dict[str, Any], dtype: Any, layout: Any) -> tuple[Round, Any]:
    """A round of the model as a CUDA graph, and its output."""
    model = copy.deepcopy(model).to("cuda", dtype, memory_format=layout)
    tensors = {k: x.to("cuda", dtype, memory_format=layout) if x.ndim == 4 else x.cuda() for k, x in inputs.items()}
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            model(**tensors)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = model(**tensors)

    # The graph does not keep its tensors alive.
    def call(_kept: Any = (model, tensors, output)) -> float:
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start)

    def time_round(seconds: float) -> float:
        call()
        times = [call()]
        while sum(times) < 1000 * seconds:
            times.append(call())
        return statistics.median(times)

    call()
    return time_round, (output if torch.is_tensor(output) else output[0]).float().cpu().numpy()


def error_of(got: Any, want: Any) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def compare(architecture: str, batch: int, arguments: argparse.Namespace) -> dict[tuple[str, str], float]:
    """Prints a line for each precision, and returns the ratios by precision and way."""
    model, inputs, _ = make(architecture, batch)
    layouts = [torch.contiguous_format]
    if architecture in HEADLINE:
        model = torch.fx.experimental.optimization.fuse(model)
        layouts.append(torch.channels_last)
    _, want = capture(model, inputs, torch.float32, torch.contiguous_format)
    folder = arguments.models / f"{architecture}-{batch}"
    ratios = {}
    for precision, dtype in (("fp32", torch.float32), ("fp16", torch.float16)):
        graphs = [capture(model, inputs, dtype, layout) for layout in layouts]
        rounds = {"PyTorch": min((graph[0] for graph in graphs), key=lambda each: each(0.1))}
        with ExitStack() as cleanup:
            scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            error = 0.0
            for way in arguments.ways:
                options = ["backend=opencl", f"precision={precision}", *WAYS[way]]
                engine = Engine(Entrant([arguments.worker], cases_at(folder)[0], folder, options), 8, scratch / way)
                cleanup.callback(engine.close)
                engine.wait_until_ready()
                if (device := engine.open_and_run()["device"]) != torch.cuda.get_device_name():
                    sys.exit(f"Ulna runs on {device}, but PyTorch on {torch.cuda.get_device_name()}")
                its_error = error_of(np.load(scratch / way / "output_0.npy"), want)
                if not its_error <= MOST_ERROR[precision]:
                    sys.exit(f"{folder.name}, {precision}, {way}: the output is off by {its_error:.2g} of its norm")
                error = max(error, its_error)
                rounds[way] = engine.time_round
            times: dict[str, list[float]] = {name: [] for name in rounds}
            order = random.Random(0)
            for _ in range(arguments.rounds):
                for name in order.sample(list(rounds), len(rounds)):
                    times[name].append(rounds[name](ROUND_SECONDS))
        line = f"{folder.name:16} {precision}  PyTorch {statistics.median(times['PyTorch']):6.3f} ms"
        for way in arguments.ways:
            ratios[precision, way] = statistics.median(p / u for p, u in zip(times["PyTorch"], times[way], strict=True))
            line += f"  {way} {statistics.median(times[way]):6.3f} ms {ratios[precision, way]:.2f}x"
        print(f"{line}  error {error:.1e} (PyTorch {error_of(graphs[-1][1], want):.1e})", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/gpu", description=__doc__)
    parser.add_argument("--worker", default=str(ROOT / "build/release/bin/ulna-bench-worker"))
    parser.add_argument("--models", type=Path, default=ROOT / "build/gpu-models", help="where the exports are kept")
    parser.add_argument("--only", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS), help="how Ulna is called")
    parser.add_argument("--rounds", type=int, default=9, help="0 only exports the models")
    arguments = parser.parse_args()

    jobs = [(architecture, batch) for architecture in arguments.only for batch in BATCHES]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        folders = {job: arguments.models / "{}-{}".format(*job) for job in jobs}
        missing = [job for job in jobs if not (folders[job] / "model.onnx").exists()]
        for future in [pool.submit(export, *job, folders[job]) for job in missing]:
            future.result()
    if arguments.rounds == 0:
        return

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    with torch.no_grad():
        results = {job: compare(*job, arguments) for job in jobs}
    headline = [ratios for (architecture, _), ratios in results.items() if architecture in HEADLINE]
    for key in headline[0] if headline else ():
        mean = statistics.geometric_mean(ratios[key] for ratios in headline)
        print(f"geometric mean of the convolutional networks, {', '.join(key)}: {mean:.2f}x")


if __name__ == "__main__":
    main()
