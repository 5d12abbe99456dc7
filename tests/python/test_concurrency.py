import itertools
import multiprocessing
import threading
import time
import types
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


@pytest.mark.parametrize(
    "call",
    [
        "model.run([7], [2]), model.run(np.int32([1]), np.int32([0]))",
        "list(model.map([([1], [0])] * 9))",
        "list(model.map(iter([([1], [0])] * 9)))",
        "model.check([1], [0])",
        "model.profile([1], [0])",
        "model.stats([([1], [0])])",
    ],
)
def test_ctrl_c_stops_an_endless_run(python, tmp_path, call):
    """The timer's thread can send the signal only if the run has released the GIL."""
    path = tmp_path / "loop.tosa"
    path.write_bytes(small_models.count_down())
    script = f"""
        import os, signal, sys, threading, numpy as np, tosart
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = tosart.load(sys.argv[1], limits=tosart.Limits(max_loop_turns=-1))
        model.prepare()
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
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


def test_a_run_that_starts_again_changes_the_variables_once(python):
    script = """
        import signal, tosart
        b, seen = tosart.Builder(), []
        total = b.variable("total", "int32", [1])
        y = b.op("ADD", [b.op("IDENTITY", [total], "int32", [1]), b.input("x", "int32", [1])], "int32", [1])
        b.operator("IDENTITY", [y], [total])
        killed = b.op("CUSTOM", [y], "int32", [1], domain_name="test", operator_name="kill")
        b.output(b.op("ABS", [killed], "int32", [1]))
        def kill(inputs, _):
            if not seen:
                seen.append(1)
                signal.raise_signal(signal.SIGINT)
            return inputs
        model = b.build(custom_ops={("test", "kill"): kill})
        signal.signal(signal.SIGINT, lambda *_: seen.append(2))
        print(model.run([5])[0], model.run([1])[0], seen)
    """
    assert python(script) == "[5] [6] [1, 2]\n"


def test_a_child_forked_during_a_run_has_the_variables_from_before_it(python):
    script = """
        import os, threading, tosart
        b, inside, forked = tosart.Builder(), threading.Event(), threading.Event()
        total = b.variable("total", "int32", [1])
        y = b.op("ADD", [b.op("IDENTITY", [total], "int32", [1]), b.input("x", "int32", [1])], "int32", [1])
        b.operator("IDENTITY", [y], [total])
        b.output(b.op("CUSTOM", [y], "int32", [1], domain_name="test", operator_name="pause"))
        def pause(inputs, _):
            if threading.current_thread() is not threading.main_thread():
                inside.set(), forked.wait()
            return inputs
        model = b.build(custom_ops={("test", "pause"): pause})
        model.run([1])
        threading.Thread(target=model.run, args=([20],)).start()
        inside.wait()
        if os.fork() == 0:
            os._exit(int(model.run([100])[0][0]))
        forked.set()
        print(os.waitstatus_to_exitcode(os.wait()[1]), model.run([100])[0])
    """
    assert python(script) == "101 [121]\n"


def test_a_late_ctrl_c_does_not_cancel_the_next_run_in_place(python):
    """The model has one step, so a Ctrl-C comes too late to stop it."""
    script = """
        import os, signal, threading, numpy as np, tosart
        signal.signal(signal.SIGINT, signal.default_int_handler)
        builder, shape = tosart.Builder(), [1, 500, 500]
        x, zero = builder.input("x", "fp32", shape), builder.constant(np.float32([0]))
        builder.output(builder.op("MATMUL", [x, x, zero, zero], "fp32", shape))
        model, array = builder.build(threads=1), np.zeros(shape, np.float32)
        for _ in range(4):
            try:
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    model.run(array, out=[array])
            except KeyboardInterrupt:
                pass
            print(model.run(array, out=[array])[0] is array)
    """
    assert python(script).split() == ["True"] * 4


def test_a_wait_for_a_caches_lock_says_so_and_ends_with_ctrl_c(python, tmp_path):
    script = """
        import fcntl, os, signal, sys, warnings
        from tosart import clcache
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def show(message, *_):
            print(message)
            os.kill(os.getpid(), signal.SIGINT)
        warnings.showwarning = show
        fcntl.flock(os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_EX)
        try:
            clcache.update(clcache.Cache(), sys.argv[1] + "/fleet.cache")
        except KeyboardInterrupt:
            print(os.listdir(sys.argv[1]))
    """
    notice, files = python(script, tmp_path).splitlines()
    assert "waiting" in notice and files == "[]"


def test_map_delivers_each_result_of_a_slow_source_before_it_asks_for_more(monkeypatch):
    model, clock, delivered = tosart.load(small_models.add_constant(1)), [0.0], []
    monkeypatch.setattr(tosart._map, "time", types.SimpleNamespace(perf_counter=lambda: clock[0]))

    def camera():
        for frame in range(300):
            assert len(delivered) == frame and threading.current_thread() is threading.main_thread()
            clock[0] += 0.03
            yield ([frame] * 3,)

    for (y,) in model.map(camera()):
        delivered.append(y[0])
    assert delivered == list(range(1, 301))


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


def test_map_reads_a_bounded_way_ahead_and_leaves_no_threads(monkeypatch):
    monkeypatch.setattr(tosart._map, "SHARE_OF_PAUSES", 0)
    monkeypatch.setattr(tosart._map, "FIRST_ALLOWANCE_SECONDS", 0)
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
@pytest.mark.parametrize("allowance", [0, 100], ids=["in chunks", "one by one"])
def test_map_fails_at_the_bad_sample(bad, error, allowance, monkeypatch):
    monkeypatch.setattr(tosart._map, "FIRST_ALLOWANCE_SECONDS", allowance)
    model, seen = tosart.load(small_models.add_constant(1)), []
    with pytest.raises(error):
        for (y,) in model.map((bad() if i == 700 else [i] * 3,) for i in range(1000)):
            seen.append(y[0])
    assert seen == list(range(1, 701))
