"""-i with WAV files, in frames, and --state."""

import struct

import numpy as np
import onnxruntime
import pytest
import tflite_files as tfl
from onnx import helper

from tiny_models import echo, model, value, wav

SAMPLES = np.random.default_rng(0).integers(-128, 128, (10, 2)) / 128  # Exact in every encoding.
MONO = SAMPLES[:, 0].astype(np.float32)


@pytest.fixture
def feed(ulna, save):
    return lambda content, shape, *flags, dtype="float32": ulna.run(
        echo(shape, dtype), [], "-i", save("s", content), *flags
    )[0]


def running_sum():
    nodes = [helper.make_node("Add", ["x", "before"], ["after"]), helper.make_node("Neg", ["after"], ["y"])]
    return model(nodes, [value("x", [2]), value("before", [2])], [value("y", [2]), value("after", [2])])


@pytest.mark.parametrize("encoding", ["u8", "i16", "i24", "i32", "f32", "f64"])
def test_every_encoding_gives_the_samples(feed, encoding):
    np.testing.assert_array_equal(feed(wav(MONO, encoding=encoding), [1, 10]), MONO[None], strict=True)


@pytest.mark.parametrize(
    "samples, shape, want",
    [
        (SAMPLES, [10], SAMPLES.mean(1)),
        (SAMPLES, [1, 10, 1], SAMPLES.mean(1)[None, :, None]),
        (SAMPLES, ["batch", "time"], SAMPLES.mean(1)[None]),
        (SAMPLES, ["batch", 10], SAMPLES.mean(1)[None]),
        (SAMPLES, ["time", 2], SAMPLES),
        (SAMPLES, [1, 2, "time"], SAMPLES.T[None]),
        (MONO, [1, 10, 2], np.stack([MONO, MONO], 1)[None]),
        (MONO, [12], [*MONO, 0, 0]),
    ],
)
def test_layout_follows_the_shape(feed, samples, shape, want):
    np.testing.assert_array_equal(feed(wav(samples), shape), np.array(want, np.float32), strict=True)


def test_integer_inputs(ulna, save, feed):
    np.testing.assert_array_equal(feed(wav(MONO), [10], dtype="int16"), MONO * 32768)
    x = tfl.feed(np.zeros((1, 10), np.uint8), 1 / 128, 128)
    content = tfl.pack(tfl.assemble(tfl.Graph([tfl.Op("RESHAPE", [x, [10]], [x.like([10])])])))
    np.testing.assert_array_equal(ulna.run(content, [], "-i", save("s", wav(MONO)))[0], MONO * 128 + 128)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_resampling_keeps_a_tone_and_drops_what_would_alias(feed, rate):
    def tone(hertz, rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate)

    samples = tone(440, rate) + (tone(12000, rate) if rate > 24000 else 0)
    got = feed(wav(samples, rate, "f32"), ["time"], "--rate", 16000)
    assert got.shape == (4000,)
    # The filter's noise is at -97 dB, away from the two ends.
    np.testing.assert_allclose(got[200:-200], tone(440, 16000)[200:-200], atol=1e-4)


@pytest.mark.parametrize(
    "flags, starts", [([], [0, 4, 8]), (["--hop", 3], [0, 3, 6]), (["--hop", 5], [0, 5]), (["--hop", 99], [0])]
)
def test_frames_are_stacked(feed, flags, starts):
    padded = np.pad(MONO, (0, 4))
    want = np.stack([padded[None, start : start + 4] for start in starts])
    np.testing.assert_array_equal(feed(wav(MONO), [1, 4], *flags), want, strict=True)


def test_a_line_for_each_frame(ulna, save):
    path = save("s", wav(np.array([0.5, 0.25, 0.125, 0.75, -0.5]), 100))
    done = ulna("run", save("m", running_sum()), "-i", path, "--state", "after=before")
    assert done.stdout.splitlines() == [
        "   0.000 s  y: -0.5 -0.25",
        "   0.020 s  y: -0.625 -1",
        "   0.040 s  y: -0.125 -1",
    ]
    assert "at 100 Hz (the file's own" in done.stderr and "3 frames" in done.stderr and "as zeros" in done.stderr
    done = ulna("run", save("m", echo([2])), "-i", path, "--labels", save("labels", "a\nb\n"))
    assert [line.split()[2:] for line in done.stdout.splitlines()] == [
        ["0.5000", "a"],
        ["0.7500", "b"],
        ["0.0000", "b"],
    ]


def test_state_starts_from_what_is_given(ulna, save):
    _, sums = ulna.run(running_sum(), [], "-i", save("s", wav(MONO)), "-i", "before=[1,2]", "--state", "after=before")
    np.testing.assert_array_equal(sums, MONO.reshape(5, 2).cumsum(0) + [1, 2])


def test_quantised_state_changes_its_scale(ulna, save):
    x, before = tfl.feed(np.zeros(2, np.int8), 1 / 128), tfl.feed(np.zeros(2, np.int8), 1 / 128, 5)
    graph = tfl.Graph([tfl.Op("ADD", [x, before], [tfl.Tensor("int8", [2], 1 / 64, -3)], tfl.options("Add"))])
    path = save("s", wav(np.array([2, 4, 6, 8, -2, 10]) / 128))
    (sums,) = ulna.run(tfl.pack(tfl.assemble(graph)), [], "-i", path, "--state", "t2=t1")
    np.testing.assert_array_equal(sums + 3, [[1, 2], [4, 6], [3, 11]])


def test_a_stateful_model_keeps_its_state(ulna, save):
    x, one = tfl.feed(np.zeros((1, 1), np.float32)), np.ones((1, 1), np.float32)
    operands = [x, tfl.const(one), tfl.const(one), tfl.const(0 * one[0]), tfl.state("float32", [1, 1])]
    graph = tfl.Graph([tfl.Op("RNN", operands, [x.like([1, 1])], tfl.options("RNN"))])
    (sums,) = ulna.run(tfl.pack(tfl.assemble(graph)), [], "-i", save("s", wav(MONO)))
    np.testing.assert_array_equal(sums.ravel(), MONO.cumsum())


def test_bench_takes_the_first_frame(ulna, save):
    assert "first frame" in ulna("bench", save("m", echo([4])), "-i", save("s", wav(MONO)), "--seconds", 0).stderr


def test_voice_activity_is_onnx_runtimes(ulna, save, shared):
    folder = shared / "models/silero-vad-opset15"
    speech = np.load(shared / "models/basic-pitch-float32/input_0.npy").ravel()[: 512 * 30 + 64]
    flags = ["-i", "sr=16000", "--shape", "input=1x576", "--hop", 512, "--state", "stateN=state"]
    got, _ = ulna.run(folder / "model.onnx", [], "-i", save("s", wav(speech, encoding="f32")), *flags)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    state, want = np.zeros((2, 1, 128), np.float32), []
    for start in range(0, 512 * 30, 512):
        y, state = session.run(
            None, {"input": speech[None, start : start + 576], "state": state, "sr": np.array(16000)}
        )
        want.append(y)
    assert np.max(want) > 0.9
    np.testing.assert_allclose(got, np.stack(want), atol=1e-4, strict=True)


@pytest.mark.parametrize(
    "content, shape, flags, says",
    [
        (wav(MONO)[:30], [4], [], "cannot decode"),
        (wav(MONO[:0]), [4], [], "is empty"),
        (wav(MONO), [1, 257, 1, 2], [], "not a waveform's"),
        (wav(MONO), [1, 49, 10], [], "not a waveform's"),
        (wav(MONO), [0], [], "not a waveform's"),
        (wav(np.zeros((4, 3))), [4, 2], [], "has 3 channels"),
        (wav(MONO), ["time"], ["--hop", 2], "--shape"),
        (wav(MONO), [4], ["--rate", 1], "too far"),
        (wav(np.zeros(1 << 21), 100, "u8"), [4], ["--rate", 25600], "past the limit"),
        (wav(MONO), [4], ["--png"], "--png"),
        (wav(MONO), [4], ["--state", "x=out0"], 'The outputs are "out0"'),
        (wav(MONO), [4], ["--state", "out0=x", "--state", "out0=x"], "twice"),
        (wav(MONO), [4], ["--state", "out0=x"], "takes a recording"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_refused(ulna, save, content, shape, flags, says):
    message = ulna.refusal(echo(shape), [], "-i", save("s", content), *flags)
    assert says in message and message.count("\n") == 1


def test_a_missing_state_is_explained(ulna, save):
    assert "--state OUTPUT=INPUT" in ulna.refusal(running_sum(), [], "-i", save("s", wav(MONO)))


def test_a_cut_recording_has_a_note(ulna, save):
    whole = wav(np.zeros(1000))
    piped = whole[:40] + b"\xff" * 4 + whole[44:]
    for content, length in (whole, 1000), (piped, 1000), (whole[:1044], 500):
        done = ulna("run", save("m", echo(["time"])), "-i", save("s", content))
        assert f"float32 [{length}]" in done.stdout and ("cut short" in done.stderr) == (length == 500)


def test_a_very_long_recording_is_refused_unread(ulna, save):
    path = save("s", wav(MONO[:0], encoding="u8")[:-4] + struct.pack("<I", 1 << 29))
    with open(path, "r+b") as file:
        file.truncate(44 + (1 << 29))
    assert "past the limit" in ulna.refusal(echo([4]), [], "-i", path)


def test_two_recordings_go_in_step(ulna, save):
    both = echo([5], names="ab")
    a, b = ulna.run(both, [], "-i", save("a", wav(MONO)), "-i", save("b", wav(-MONO / 2)))
    np.testing.assert_array_equal(np.stack([a, -2 * b]), [MONO.reshape(2, 5)] * 2)
    assert "one length" in ulna.refusal(both, [], "-i", save("a", wav(MONO)), "-i", save("b", wav(MONO[:5])))


def test_an_editors_header_gives_the_same_samples(feed):
    """Editors write 24 bits in the extensible format, and add chunks of their own, some of odd size."""
    plain = wav(SAMPLES, encoding="i24")
    pcm = bytes.fromhex("0100000000001000800000aa00389b71")
    form = struct.pack("<IH", 40, 0xFFFE) + plain[22:36] + struct.pack("<HHI", 22, 24, 3) + pcm
    body = b"WAVEJUNK\3\0\0\0abc\0fmt " + form + plain[36:] + b"LIST\4\0\0\0INFO"
    np.testing.assert_array_equal(feed(b"RIFF" + struct.pack("<I", len(body)) + body, [10, 2]), SAMPLES)


def test_a_recording_named_by_a_dash_is_not_standard_input(ulna, save, tmp_path):
    save("-", wav(MONO))
    assert "float32 [10]" in ulna("run", save("m", echo(["time"])), "-i", "-", cwd=tmp_path, input="").stdout
