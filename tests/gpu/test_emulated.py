"""The GPU kernels' own source on CPU threads, under AddressSanitizer, against the references."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# New memory reads as NaN, so that a value which no kernel wrote shows.
SANITIZER = "detect_leaks=0:malloc_fill_byte=255:max_malloc_fill_size=1000000000"
IS_EMULATED = "from pyhybrid import ops; assert ops.gpu_backend() == ('emulator', '{} lanes')"


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    """emulated(lanes, *arguments) starts Python with the emulator in place of a GPU."""
    folder, cmake = tmp_path_factory.mktemp("emulator"), (sys.executable, "-m", "cmake")
    output_of(
        *cmake, "-S", HERE, "-B", folder, "-DPYHYBRID_GPU=EMULATOR", "-DCMAKE_CXX_COMPILER=g++"
    )
    output_of(*cmake, "--build", folder, "--parallel", str(min(os.cpu_count(), 8)))
    libraries = [
        output_of("g++", f"-print-file-name={name}") for name in ("libasan.so", "libstdc++.so")
    ]
    libraries.append(str(folder / "libpyhybrid_gpu.so"))

    def start(lanes, *arguments, flaw=""):
        preloaded = " ".join([libraries[0], str(flaw), *libraries[1:]])
        variables = {"LD_PRELOAD": preloaded, "ASAN_OPTIONS": SANITIZER, "OMP_NUM_THREADS": "1"}
        return subprocess.Popen(
            [sys.executable, *arguments],
            env=os.environ | variables | {"PYHYBRID_LANES": str(lanes)},
            cwd=HERE.parents[1],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def test_the_kernels_match_their_references_at_32_and_64_lanes(emulated):
    suite = "import pytest; raise SystemExit(pytest.main('tests/ops -m emulated -q -s'.split()))"
    runs = [emulated(n, "-c", f"{IS_EMULATED.format(n)}; {suite}") for n in (32, 64)]
    for run, output in [(run, run.communicate()[0]) for run in runs]:
        assert run.returncode == 0, output


def test_a_device_that_computes_wrongly_is_refused_before_first_use(emulated, tmp_path):
    """Its exp2f is a little off."""
    source, library = tmp_path / "flaw.cpp", tmp_path / "flaw.so"
    source.write_text('extern "C" float exp2f(float x) { return 1.01 * __builtin_exp2(x); }')
    output_of("g++", "-shared", "-fPIC", source, "-o", library)
    program = "import torch; from pyhybrid import ops; print(ops.silu(torch.ones(1, 1)))"
    run = emulated(32, "-c", program, flaw=library)
    assert "kernel `silu` gives wrong results" in run.communicate()[0]
    assert run.returncode == 1
