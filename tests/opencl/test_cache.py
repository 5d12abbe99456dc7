"""The back end's cache and tuner, seen through the calls that reach the driver."""

import fcntl
import json
import os
import random
import signal
import subprocess

import pytest
import small_models

KERNELS = 2
KNOBS = 8
OFF = "--tune=off"
BRIEFLY = ("--tune=full", "--tune-seconds=0.2")  # time for one candidate
# Each flip costs a compilation. TOSART_BIT_FLIPS=50 is the thorough setting.
BIT_FLIPS = int(os.environ.get("TOSART_BIT_FLIPS", 1))


def hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def compiled(said):
    return said.count("spy: clCreateProgramWithSource")


def loaded(said):
    return said.count("spy: clCreateProgramWithBinary")


@pytest.fixture
def write(tosart, tmp_path):
    def replace(path, contents):
        (tmp_path / "edited.json").write_text(json.dumps(contents))
        tosart("cache", "convert", tmp_path / "edited.json", "-o", path)

    return replace


def test_a_warm_start_compiles_tunes_and_writes_nothing_and_waits_once(product, cache):
    before = cache.stat()
    said = product("--cache", cache)
    assert (compiled(said), loaded(said), said.count("spy: clFinish")) == (0, KERNELS, 1)
    assert "warning" not in said and cache.stat().st_ino == before.st_ino


def test_a_default_run_leaves_the_search_to_a_later_one(product, read, tmp_path):
    product("--cache", tmp_path / "cache")
    assert not read(tmp_path / "cache")["backends"][0].get("tunings")
    product("--cache", tmp_path / "cache", "--tune-seconds=1e-9")
    assert len(read(tmp_path / "cache")["backends"][0]["tunings"]) == KERNELS


def test_a_halved_tiling_is_remembered(product, tmp_path):
    flags = ("--cache", tmp_path / "cache", OFF)
    assert "smaller tiles" in product(*flags, SPY_GROUP_SIZE="8")
    said = product(*flags, SPY_GROUP_SIZE="8")
    assert compiled(said) == 0 and "warning" not in said


def test_what_the_file_holds(tosart, read, cache, device):
    tosart("cache", "check", cache)
    contents = read(cache)
    [backend] = contents["backends"]
    assert (backend["deviceName"], backend["driverVersion"]) == (device["name"], device["driver_version"])
    assert len(backend["programs"]) == len(backend["tunings"]) == KERNELS
    shapes = {"inputs": [{"shape": [1, 12, 8]}, {"shape": [1, 8, 20]}], "outputs": [{"shape": [1, 12, 20]}]}
    assert {"name": "tosart/MATMUL", "type": -1, **shapes} in contents["tuned"]


def test_a_flipped_bit_never_reaches_the_driver(tosart, product, read, cold, cache):
    sound = cold.read_bytes()
    binaries = [bytes(byte & 255 for byte in entry["buffer"]) for entry in read(cold)["backends"][0]["programs"]]
    choose = random.Random(1)
    for _ in range(BIT_FLIPS):
        binary, damaged = choose.choice(binaries), bytearray(sound)
        damaged[sound.index(binary) + choose.randrange(len(binary))] ^= 1 << choose.randrange(8)
        cache.write_bytes(damaged)
        tosart("cache", "check", cache, code=2)
        said = product("--cache", cache)
        assert "fails its checksum" in said and (compiled(said), loaded(said)) == (1, KERNELS - 1)
        tosart("cache", "check", cache)


def test_only_a_stale_program_is_built_again(product, read, write, cache):
    contents = read(cache)
    contents["backends"][0]["programs"][0]["md5"] = "of other sources"
    write(cache, contents)
    assert compiled(product("--cache", cache)) == 1
    assert len(read(cache)["backends"][0]["programs"]) == KERNELS


def test_a_new_driver_keeps_the_tunings_and_other_entries(product, read, write, cache):
    contents = read(cache)
    contents["backends"][0]["driverVersion"] = "older"
    contents["backends"].append({"deviceName": "Mali-G78", "programs": [{"buffer": [1], "program": "conv_2d"}]})
    write(cache, contents)
    said = product("--cache", cache)
    *others, ours = read(cache)["backends"]
    assert (compiled(said), loaded(said), len(ours["programs"])) == (KERNELS, 0, KERNELS)
    assert others == contents["backends"] and "tunings" not in ours


def test_cached_sizes_are_validated(product, read, write, cache):
    contents = read(cache)
    first, second = contents["backends"][0]["tunings"]
    first["localSize"][0] = 2**32 - 1
    second["localSize"] = [1]
    write(cache, contents)
    assert product("--cache", cache, OFF).count("sizes that do not fit") == 2


def test_a_refused_binary_and_a_read_only_file_cost_warnings(product, cold, cache):
    cache.chmod(0o444)
    said = product("--cache", cache, SPY_REFUSE="1")
    assert "the driver refuses" in said and "read-only" in said and cache.read_bytes() == cold.read_bytes()


def test_a_damaged_file_is_left_alone(product, cold, cache):
    cache.write_bytes(cold.read_bytes()[:1000])
    assert "going on without a cache" in product("--cache", cache, OFF)
    assert cache.stat().st_size == 1000


def test_the_default_cache_is_private_and_mends_itself(tosart, product, tmp_path):
    folder = tmp_path / "new" / "tosart"
    product(OFF, XDG_CACHE_HOME=str(folder.parent))
    assert folder.stat().st_mode & 0o777 == 0o700
    (folder / "opencl.cache").write_bytes(b"damaged")
    assert "starting a new cache" in product(OFF, XDG_CACHE_HOME=str(folder.parent))
    tosart("cache", "check", folder / "opencl.cache")
    folder.chmod(0o777)
    said = product(OFF, XDG_CACHE_HOME=str(folder.parent))
    assert "other users can write" in said and loaded(said) == 0


def test_the_default_cache_drops_its_oldest_programs(tosart, product, python, tmp_path):
    path = tmp_path / "tosart" / "opencl.cache"
    path.parent.mkdir(0o700)
    script = """
        import sys
        from tosart.clcache import Backend, Cache, Program, save
        programs = [Program(bytes(16 << 20), name) for name in "abcd"]
        save(Cache(backends=[Backend("other", programs=programs)]), sys.argv[1])
    """
    python(script, path)
    product(OFF, XDG_CACHE_HOME=str(tmp_path))
    other, ours = json.loads(tosart("cache", "show", "--json", path).stdout)["backends"]
    assert [entry["program"] for entry in other["programs"]] == ["b", "c", "d"] and len(ours["programs"]) == KERNELS


def test_a_fast_but_wrong_candidate_never_wins(product, read, cache):
    untuned = [entry["localSize"][:KNOBS] for entry in read(cache)["backends"][0]["tunings"]]
    assert "gives another result" in product("--cache", cache, *BRIEFLY, SPY_SPOIL="1")
    assert sorted(entry["localSize"][:KNOBS] for entry in read(cache)["backends"][0]["tunings"]) == sorted(untuned)
    assert compiled(product("--cache", cache, *BRIEFLY)) == 0


def test_an_interrupted_search_is_saved_and_goes_on(product, read, tmp_path):
    path = tmp_path / "kernels.cache"
    product("--cache", path, "--tune=full", code=-signal.SIGINT, SPY_INTERRUPT=str(KERNELS + 1))
    [backend] = read(path)["backends"]
    assert len(backend["programs"]) == KERNELS and [entry["localSize"][KNOBS] for entry in backend["tunings"]] == [0]
    said = product("--cache", path, *BRIEFLY)
    assert loaded(said) == KERNELS and compiled(said) > 0


def test_a_wait_for_the_lock_is_announced_and_can_be_interrupted(build, tmp_path):
    (tmp_path / "model.tosa").write_bytes(small_models.add_constant(1))
    command = [build / "tosart", "bench", tmp_path / "model.tosa", "--device=opencl", "--cache", tmp_path / "cache"]
    folder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_interrupts) as tuning:
        try:
            assert "waiting for another program's lock" in tuning.stderr.readline()
            tuning.send_signal(signal.SIGINT)
            assert tuning.wait(30) == -signal.SIGINT and not (tmp_path / "cache").exists()
        finally:
            os.close(folder)
