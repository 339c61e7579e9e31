"""State, threads, signals, forks and the interpreter's exit."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper
from python_support import counting_loop, refused, script, ulna

import tiny_models as tiny

ENDLESS = [2**62, [0]]


def wide_product():
    weights = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    return tiny.model([node], [tiny.value("x", ["n", 256])], [tiny.value("y", ["n", 256])], {"w": weights})


def test_only_a_runner_keeps_state(shared):
    folder = shared / "models/lyra-decoder-stateful"
    program, inputs = ulna.compile(folder / "model.tflite"), [np.load(folder / "input_0.npy")]
    runner = ulna.Runner(program)
    [first], [second] = runner.run(inputs), runner.run(inputs)
    assert not np.array_equal(first, second)
    runner.reset()
    for run in (runner.run, program.run, program.run):
        np.testing.assert_array_equal(run(inputs)[0], first)


def test_eight_threads_share_a_program():
    program = ulna.compile(wide_product(), threads=2)
    inputs = [np.random.default_rng(i).normal(size=(1 + i % 5 * 16, 256)).astype(np.float32) for i in range(200)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(program.run, inputs))
    for x, [result] in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(result, program.run(x)[0])


def test_a_busy_runner_refuses_and_can_be_cancelled():
    runner = ulna.Runner(ulna.compile(counting_loop()))
    raised = []

    def run():
        with pytest.raises(ulna.Cancelled) as caught:
            runner.run(ENDLESS)
        raised.append(caught.value)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    # This thread gets to see the other's run only because that has given up the GIL.
    with refused("in the middle of a run"):
        while thread.is_alive():
            runner.reset()
            time.sleep(0.001)
    with refused("a Runner of its own"):
        runner.run([1, [0]])
    runner.cancel()
    thread.join(60)
    assert len(raised) == 1
    runner.cancel()
    assert runner.run([3, [0]])[0] == 3


INTERRUPT = """
    import os, signal, sys, threading, ulna
    signal.signal(signal.SIGINT, signal.default_int_handler)
    program = ulna.compile(sys.argv[1])

    def interrupt(run):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            run([2**62, [0]])
        except KeyboardInterrupt:
            print(run([3, [0]])[0], flush=True)
"""


def test_ctrl_c_stops_a_loop(save):
    code = INTERRUPT + "    interrupt(program.run); interrupt(ulna.Runner(program).run)"
    assert script(code, save("loop", counting_loop())) == "[3.]\n[3.]\n"


def test_ctrl_c_after_a_thread_has_forked(save):
    code = """
    def fork():
        if os.fork() == 0:
            signal.alarm(60)
            interrupt(program.run)
            os._exit(0)
        os.wait()

    thread = threading.Thread(target=fork)
    thread.start()
    thread.join()
    """
    assert script(INTERRUPT + code, save("loop", counting_loop())) == "[3.]\n"


def test_both_halves_of_a_fork_work(save):
    code = """
        import multiprocessing, os, sys, threading, numpy as np, ulna
        program = ulna.compile(sys.argv[1], threads=2)
        x = np.ones((512, 256), np.float32)
        [expected] = program.run(x)

        def check(_):
            return all(np.array_equal(run(x)[0], expected) for run in (program.run, ulna.Runner(program).run))

        def keep_running():
            while not done:
                program.run(x)

        done = False
        busy = threading.Thread(target=keep_running)
        busy.start()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map_async(check, range(8), 1).get(60).count(True), check(0), flush=True)
        # Unlike those of multiprocessing, this child destroys its Program as it exits.
        if child := os.fork():
            print(os.waitpid(child, 0)[1])
        done = True
    """
    assert script(code, save("model", wide_product())) == "8 True\n0\n"


def test_opencl_refuses_in_a_forked_child(save, opencl_devices):
    code = """
        import multiprocessing, sys, ulna
        program = ulna.compile(sys.argv[1], backends="opencl", fallback=False)

        def run():
            return program.run([[-1, 2]])[0].tolist()

        def compile_anew():
            ulna.compile(sys.argv[1], backends="opencl")

        print(run())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for work in (run, compile_anew):
                try:
                    pool.apply_async(work).get(60)
                except ulna.Error as error:
                    print("OpenCL cannot be used after a fork" in str(error))
        print(run())
    """
    model = tiny.model([helper.make_node("Neg", ["x"], ["y"])], [tiny.value("x", [2])], [tiny.value("y", [2])])
    assert script(code, save("model", model)) == "[1.0, -2.0]\nTrue\nTrue\n[1.0, -2.0]\n"


@pytest.mark.parametrize(
    "work",
    [
        "loop.run([2**62, [0]])",
        "loop.run([2, [0]])",
        "custom.run([[1, 2]])",
        "ulna.compile(sys.argv[1], backends='ref').run([2, [0]])",
    ],
)
def test_exit_with_daemon_threads_at_work(save, work):
    code = f"""
        import sys, threading, time, ulna
        loop = ulna.compile(sys.argv[1])
        custom = ulna.compile(sys.argv[2], operators={{"test.Frobnicate": lambda node, x: (time.sleep(0.001), x)[1]}})

        def work():
            while True:
                {work}

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        # It lets the threads ask for the GIL while Python is exiting.
        sys.slow = Slow()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("leaving")
    """
    assert script(code, save("loop", counting_loop()), save("custom", tiny.unknown_operator())) == "leaving\n"
