"""Prints when someone speaks in a recording, which it streams through Silero's voice activity detector.

python stream_audio.py silero_vad_16k_op15.onnx recording.wav
"""

import sys
import wave

import numpy as np

import ulna

RATE = 16000
CHUNK = 512
CONTEXT = 64  # The model sees the end of the last chunk again.

model, path = sys.argv[1:]
runner = ulna.Runner(ulna.compile(model, threads=1))

# This model's state is an input and an output. Where a model has variables instead, the Runner keeps them.
state = np.zeros((2, 1, 128), np.float32)
window = np.zeros((1, CONTEXT + CHUNK), np.float32)
seconds, was_speech = 0.0, False

with wave.open(path) as recording:
    if (recording.getnchannels(), recording.getsampwidth(), recording.getframerate()) != (1, 2, RATE):
        sys.exit(f"{path} must be mono, with 16 bits at {RATE} Hz")
    while len(samples := np.frombuffer(recording.readframes(CHUNK), np.int16)) == CHUNK:
        window[0, :CONTEXT] = window[0, -CONTEXT:]
        window[0, CONTEXT:] = samples / 32768
        probability, state = runner.run({"input": window, "state": state, "sr": RATE})
        is_speech = probability.item() > (0.35 if was_speech else 0.5)
        if is_speech != was_speech:
            print(f"{seconds:.2f} s: {'speech' if is_speech else 'silence'}")
        seconds, was_speech = seconds + CHUNK / RATE, is_speech
