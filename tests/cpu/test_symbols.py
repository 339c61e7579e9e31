"""The linker keeps one copy of each inline function. None may come from a file built for a wider instruction set."""

import subprocess
from pathlib import Path

import pytest


def test_kernels_define_nothing_outside_their_namespace(ulna):
    kernels = Path(ulna.words[-1]).parent.parent / "src/backends/cpu/kernels/CMakeFiles"
    folders = list(kernels.glob("ulna-a[vm]x*.dir"))
    if not folders:
        pytest.skip("the command's build folder has no x86-64 kernels")
    for folder in folders:
        namespace = f"ulna::cpu::{folder.stem.removeprefix('ulna-')}::"
        command = ["nm", "--demangle", "--defined-only", "--extern-only", *folder.rglob("*.o")]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        code = [line for line in lines if line[16:19] in (" T ", " W ")]
        assert code
        assert [line for line in code if namespace not in line] == []
