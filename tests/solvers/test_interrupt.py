import signal
import subprocess
import sys
import time

import pytest

# Each of these solves would run far longer than the test waits.
SCRIPT = """
import sys, numpy as np, declarative_learn as dl
random = np.random.default_rng(0)
p = dl.SoftMarginSVM(C=1e4).program(random.standard_normal((20000, 60)), random.random(20000) > 0.5)
solver = dl.solvers.registry.resolve(sys.argv[1])
last_step = "solve_conic" if sys.argv[1] == "clarabel" else "default_options"  # before the solver takes over
def announce(self, *arguments, original=getattr(type(solver), last_step)):
    print("solving", flush=True)
    return original(self, *arguments)
setattr(type(solver), last_step, announce)
try:
    p.solve(solver, tol=1e-12)
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("solver", ["clarabel", "osqp", "scs", "highs"])
@pytest.mark.slow
def test_ctrl_c_interrupts(solver):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, solver], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "solving\n"
            time.sleep(3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            child.kill()
