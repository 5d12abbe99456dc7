import pytest
import tosart
from tosart import clcache
from tosart.clcache import Backend, Cache, Gemm, Op, Program, Tensor, Tuning


def sample(device="Mali", time=50):
    program = Program(b"\0\xff binary", "conv", None, "-DRELU", "0" * 32)
    tuning = Tuning("conv", [64, 2**32 - 1], [8, 1], time, "conv", "0" * 32)
    backend = Backend(device, "r40", programs=[program], tunings=[tuning], gemm=[Gemm([1, 2, 3], [4])])
    return Cache(backends=[backend], tuned=[Op("näme", -7, [Tensor([1, -1]), Tensor([]), Tensor(None)], [])])


@pytest.mark.parametrize(
    "name, counts",
    [
        ("mobilenet-v2", (16, 71, 0, 0)),
        ("gemm", (27, 2, 1, 0)),
        ("tuned-ops", (4, 0, 0, 2)),
        ("squeezenet", (18, 68, 0, 0)),
    ],
)
def test_reads_mnns_files(shared, name, counts):
    cache = clcache.load(shared / "data" / "clcache" / f"{name}.cache")
    (backend,) = cache.backends
    assert tuple(len(items or []) for items in (backend.programs, backend.tunings, backend.gemm, cache.tuned)) == counts


def test_every_layout_survives_a_round_trip(shared):
    paths = list((shared / "data" / "clcache" / "layouts").glob("*.cache"))
    assert paths
    for cache in map(clcache.load, paths):
        assert clcache.load(clcache.to_bytes(cache)) == cache


def test_absent_and_empty_stay_apart():
    loaded = clcache.load(clcache.to_bytes(sample()))
    assert (loaded.backends, loaded.tuned) == (sample().backends, sample().tuned)
    assert clcache.load(clcache.to_bytes(Cache(backends=[]))).tuned is None


@pytest.mark.filterwarnings("ignore:.*would discard")
def test_update_keeps_other_devices_and_the_faster_tuning(tmp_path):
    path = tmp_path / "fleet.cache"
    clcache.save(sample(time=40), path)
    clcache.update(clcache.merge([sample("Adreno", 9), sample("Adreno", 7), sample(time=60)]), path)
    times = {backend.device_name: [t.time_cost for t in backend.tunings] for backend in clcache.load(path).backends}
    assert times == {"Mali": [40], "Adreno": [7]}


def test_prune_convert_and_check():
    both = clcache.merge([sample(), sample("Adreno")])
    assert [backend.device_name for backend in clcache.prune(both, device_name="Mali").backends] == ["Adreno"]
    assert [(bool(b.programs), len(b.tunings)) for b in clcache.prune(both, keep_tunings=True).backends] == [
        (False, 1)
    ] * 2
    with pytest.warns(UserWarning):
        old = clcache.convert(both, "2.9.2", device_name="Mali")
    assert old.backends[0].device_name is None and old.backends[0].programs[0].buffer == b"\0\xff binary"
    assert clcache.check(Cache(backends=[Backend("Mali")])) == []
    assert len(clcache.check(Cache(backends=[Backend(programs=[])]))) == 1


def test_refusals(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("not a cache")
    with pytest.raises(tosart.Error, match="notes.txt"):
        clcache.save(sample(), path)
    assert path.read_text() == "not a cache"
    with pytest.raises(tosart.InvalidFileError):
        clcache.load(clcache.to_bytes(sample())[:40])
    with pytest.raises(tosart.InvalidArgumentError, match="does not fit"):
        clcache.to_bytes(sample(time=-1))


def test_writing_what_mnn_would_discard_is_never_silent(tmp_path):
    program = Program(b"binary", "conv_2d", build_info="", md5="0" * 32)
    old, new = (Cache(backends=[Backend("Mali-G78", driver, programs=[program])]) for driver in ("r38", "r44"))
    assert not clcache.check(old, mnn=True)
    clcache.save(old, tmp_path / "app.cache")
    with pytest.warns(UserWarning, match="would discard"):
        clcache.update(new, tmp_path / "app.cache")
    both = clcache.merge([old, new])
    assert clcache.check(both, mnn=True) and not clcache.check(both)
    with pytest.warns(UserWarning, match="would discard"):
        clcache.save(both, tmp_path / "app.cache")
