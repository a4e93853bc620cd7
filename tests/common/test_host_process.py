"""A fit changes nothing in the process around it, and works from threads, after a fork, and with nowhere to write."""

import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import noisy, optimum
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import declarative_learn as dl
from declarative_learn.common.process import map_spans, own_threads
from declarative_learn.compile import canonical
from declarative_learn.solvers.backends import native

X, y = noisy(n=40)


def process_state():
    pools = [pool["num_threads"] for pool in threadpool_info()]
    draws = np.random.get_state()[1].tobytes()
    return (
        list(warnings.filters),
        sys.stdout,
        signal.getsignal(signal.SIGINT),
        np.geterr(),
        pools,
        draws,
        {**os.environ},
    )


def fit(solver, **parameters):
    return dl.SoftMarginSVM(l1_ratio=1, solver=solver, **parameters).fit(pd.DataFrame(X), y).solution_.objective


def test_fits_in_threads_leave_the_process_as_it_was():
    solvers, expected = ["clarabel", "scs", "auto", "highs", "pulp"], optimum(X, y, "hinge", l1_ratio=1)
    list(map(fit, solvers))  # what importing a solver does is that library's affair
    interval = sys.getswitchinterval()
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = process_state()
        sys.setswitchinterval(1e-5)
        try:
            assert list(pool.map(fit, solvers * 8)) == approx([expected] * 40)
        finally:
            sys.setswitchinterval(interval)
        assert process_state() == before


def test_the_last_fit_to_end_puts_back_the_threads_that_the_first_took():
    pools = ThreadpoolController().select(user_api="blas")
    original = pools.limit(limits=2)
    with pools.select(user_api="none").limit():  # so that this thread is not the only one that may set them
        before = pools.info()
    first, second = own_threads(), own_threads()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        meanwhile = pools.info()
        other.submit(second.__exit__, None, None, None).result()
        after = pools.info()
    original.restore_original_limits()
    assert meanwhile != before == after


def test_only_the_solving_thread_is_silenced(capsys):
    with native.own_terminal(verbose=False), ThreadPoolExecutor(1) as pool:
        print("from the solver")
        pool.submit(print, "from another thread").result()
    print("afterwards")
    assert capsys.readouterr().out == "from another thread\nafterwards\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("solver", ["auto", "scs"])
def test_a_child_forked_in_the_middle_of_a_fit_can_fit(solver, monkeypatch):
    inside, may_go_on, sound = threading.Event(), threading.Event(), canonical.rescaled

    def pause(*arguments):
        if threading.current_thread() is not threading.main_thread() and not inside.is_set():
            with native.own_terminal(verbose=False):
                inside.set()
                may_go_on.wait()
        return sound(*arguments)

    monkeypatch.setattr(canonical, "rescaled", pause)
    tall = noisy(n=30_000, d=80)  # enough for the row passes to use threads
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        parent = pool.submit(fit, solver, constraints=lambda p: cp.sum(p.w) <= 1e3)
        assert inside.wait(60)
        if not (child := os.fork()):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            try:
                fit(solver, constraints=lambda p: cp.norm(p.w) <= 1)
                os._exit(dl.LogisticRegression().fit(*tall).solution_.status != "optimal")
            finally:
                os._exit(2)
        may_go_on.set()
        assert os.waitpid(child, 0)[1] == 0
        assert parent.result() == approx(optimum(X, y, "hinge", l1_ratio=1))


@pytest.mark.slow
def test_compiled_loops_run_where_no_cache_can_be_written():
    script = """
import tempfile
def refuse(*args, **options):
    raise PermissionError("read-only file system")
tempfile.TemporaryFile = refuse  # how Numba tries each folder
import declarative_learn as dl
print(dl.Perceptron().fit([[0.0], [1.0]], [0, 1]).predict([[2.0]]))
from declarative_learn.solvers.first_order.loops import perceptron_passes
print(perceptron_passes.stats.cache_path)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["[1]", "None"]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_blocks_come_back_in_order_and_an_error_in_any_reaches_the_caller(threads):
    def fail_at(start, span):
        if span.start == start:
            raise KeyError(start)

    with threadpool_limits(threads, "blas"):
        assert map_spans(lambda span: span.stop, 95, 10) == [*range(10, 100, 10), 95]
        for start in (0, 10, 90):
            with pytest.raises(KeyError, match=str(start)):
                map_spans(lambda span, start=start: fail_at(start, span), 95, 10)
