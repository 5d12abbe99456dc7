import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import small_models
import tosart


@pytest.fixture(scope="module")
def classifier(digits):
    """The model, its samples, and what the reference interpreter makes of them."""
    images = np.load(digits / "images.npy").reshape(-1, 1, 8, 8, 1)[:100]
    reference = tosart.load(digits / "model.tosa", "reference")
    return tosart.load(digits / "model.tosa", threads=2), images, [reference.run(x)[0] for x in images]


def assert_results(results, expected):
    np.testing.assert_array_equal([y for (y,) in results], expected)


def test_threads_share_a_model(classifier):
    model, images, expected = classifier
    with ThreadPoolExecutor(6) as pool:
        assert_results(pool.map(model.run, images), expected)


def test_threads_take_turns_with_variables():
    model = tosart.load(small_models.accumulator())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.run, [np.ones((1 + i % 2, 2), np.float32) for i in range(200)]))
    assert max(y[0, 0] for (y,) in results) == 310


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes(classifier, method):
    model, images, expected = classifier
    model.run(images[0])
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_results(pool.map(model.run, images), expected)


def test_a_forked_child_uses_the_parents_program(python, digits):
    script = """
        import os, sys, numpy as np, tosart
        model, x = tosart.load(sys.argv[1], threads=2), np.load(sys.argv[2])
        (y,) = model.run(x)
        if os.fork() == 0:
            results = [model.run(x), *model.map([(x,)] * 20)]
            del model
            os._exit(0 if all((r == y).all() for (r,) in results) else 1)
        print(os.wait()[1])
    """
    assert python(script, digits / "model.tosa", digits / "image.npy") == "0\n"


@pytest.mark.parametrize("call", ["model.run([1], [0])", "list(model.map([([1], [0])] * 9))"])
def test_ctrl_c_stops_an_endless_run(python, tmp_path, call):
    """The timer's thread can send the signal only if the run has released the GIL."""
    path = tmp_path / "loop.tosa"
    path.write_bytes(small_models.count_down())
    script = f"""
        import os, signal, sys, threading, tosart
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = tosart.load(sys.argv[1], limits=tosart.Limits(max_loop_turns=-1))
        model.prepare()
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            for thread in set(threading.enumerate()) - {{threading.current_thread()}}:
                thread.join()
            print(model.run([7], [2])[0])
    """
    assert python(script, path) == "[-1]\n"


def test_a_signal_that_is_handled_does_not_fail_the_run(python, tmp_path):
    path = tmp_path / "custom.tosa"
    path.write_bytes(small_models.custom())
    script = """
        import signal, sys, tosart
        signals = []
        signal.signal(signal.SIGINT, lambda *_: signals.append(1))
        def scale(inputs, attributes):
            if not signals:
                signal.raise_signal(signal.SIGINT)
            return inputs[0] * 2
        print(tosart.load(sys.argv[1], custom_ops={("example", "scale"): scale}).run([1, 2, 3])[0], signals)
    """
    assert python(script, path) == "[2. 4. 6.] [1]\n"


def test_map_keeps_the_order(classifier):
    model, images, expected = classifier
    assert_results(model.map((x,) for _ in range(10) for x in images), expected * 10)
    assert_results(model.map(images), expected)
    assert_results(model.map({"image": x} for x in images), expected)
    assert list(model.map([])) == []


def test_map_copes_with_a_reused_array(classifier):
    model, images, expected = classifier

    def samples():
        buffer = np.empty_like(images[0])
        for image in images:
            buffer[...] = image
            yield (buffer,)

    assert_results(model.map(samples()), expected)


def test_map_with_changing_shapes():
    model = tosart.load(small_models.binary(shape=(-1,)))
    samples = [(np.full(1 + i // 7 % 3, i), np.full(1 + i // 7 % 3, 1)) for i in range(300)]
    assert [y.tolist() for (y,) in model.map(samples)] == [(a - b).tolist() for a, b in samples]


def test_map_reads_a_bounded_way_ahead_and_leaves_no_threads():
    model, counter = tosart.load(small_models.add_constant(1), threads=2), itertools.count()
    threads = threading.active_count()
    results = model.map((np.int32([i] * 3),) for i in counter)
    assert [y[0] for (y,) in itertools.islice(results, 5000)] == list(range(1, 5001))
    assert next(counter) <= 5000 + 6 * tosart._map.CHUNK_SAMPLES
    results.close()
    deadline = time.monotonic() + 30
    while threading.active_count() > threads:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "bad, error",
    [
        (lambda: [1, 2], tosart.InvalidArgumentError),
        (lambda: [2**31 - 1] * 3, tosart.UnpredictableError),
        (lambda: 1 / 0, ZeroDivisionError),
    ],
)
def test_map_fails_at_the_bad_sample(bad, error):
    model, seen = tosart.load(small_models.add_constant(1), strict=True), []
    with pytest.raises(error):
        for (y,) in model.map((bad() if i == 700 else [i] * 3,) for i in range(1000)):
            seen.append(y[0])
    assert seen == list(range(1, 701))
