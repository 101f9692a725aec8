"""Threads, processes, signals and progress."""

import _thread
import multiprocessing
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import tuidao
from conftest import outputs
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

X = np.random.default_rng(0).normal(size=(60_000, 8))
Y = X[:, 0] + np.sin(X[:, 1])


def test_threads_do_not_change_the_bits(case):
    estimator, frame, y = case
    one, three = (clone(estimator).set_params(n_jobs=n).fit(frame, y) for n in (1, 3))
    assert_array_equal(outputs(one, frame), outputs(three, frame))


def test_another_thread_runs_during_a_fit_and_ctrl_c_stops_it():
    # This fit would take days, so the test ends only if the timer gets the GIL and is heard.
    endless = tuidao.GradientDescentRegressor(learning_rate=1e-12, epochs=10**9)
    # A shell starts background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(X, Y)
    assert not hasattr(endless, "n_features_in_")


def test_a_prediction_does_not_wait_for_another_threads_fit():
    model, predicted = tuidao.Ridge(n_jobs=1).fit(X, Y), []

    def predict_and_stop_the_fit():
        predicted.append(model.predict(X[:1]))
        _thread.interrupt_main()

    threading.Timer(0.3, predict_and_stop_the_fit).start()
    with pytest.raises(KeyboardInterrupt):
        tuidao.GradientDescentRegressor(learning_rate=1e-12, epochs=10**9, n_jobs=1).fit(X, Y)
    assert_array_equal(predicted[0], model.predict(X[:1]))


UNDER_A_CAP = """
import resource
import numpy as np
import tuidao

def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)

with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in CALLS:
    try:
        eval(call)
    except MemoryError:
        continue
    raise AssertionError(call)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_running_out_of_memory_is_an_exception():
    calls = [
        "tuidao.PCA(2, n_jobs=1).fit(normal(5, 100_000)).get_covariance()",
        "tuidao.PCA(n_jobs=1).fit(np.zeros((8000, 8000), 'f4'))",
        "tuidao.StandardScaler(n_jobs=1).fit_transform(np.zeros((800_000, 100)))",
        "tuidao.OneHotEncoder(n_jobs=1).fit_transform(np.arange(90_000)[:, None] % 9000)",
    ]
    subprocess.run([sys.executable, "-c", f"CALLS = {calls}\n{UNDER_A_CAP}"], check=True)


def coefficients():
    return tuidao.Ridge().fit(X, Y).coef_


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = coefficients()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients).get(), expected)


def test_joblib_workers_give_the_same_scores():
    alone, shared = (cross_val_score(tuidao.Ridge(), X, Y, cv=2, n_jobs=n) for n in (1, 2))
    assert_array_equal(alone, shared)


def test_a_spent_budget_warns_and_verbose_shows_progress(capsys):
    with pytest.warns(ConvergenceWarning):
        model = tuidao.LogisticRegression(max_iter=1, verbose=1).fit(X[:200], Y[:200] > 0)
    assert not model.converged_
    assert capsys.readouterr() == ("", "[LogisticRegression] iterations: 1 of 1\n")
