"""`tosart cache`, against flatc and the Python bindings that flatc generates."""

import fcntl
import importlib
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from clcache_schemas import LAYOUTS, Flatc

SAMPLES = {
    "mobilenet-v2": (16, 71, 0, 0),
    "gemm": (27, 2, 1, 0),
    "tuned-ops": (4, 0, 0, 2),
    "squeezenet": (18, 68, 0, 0),
}
OLD_SAMPLES = [(f"mnn-{layout.replace('2.9.4', '2.9.5')}", layout, 0) for layout in LAYOUTS]
OLD_SAMPLES += [(f"mnn-{layout}-prefixed", layout, 128) for layout in LAYOUTS[:3]]


@pytest.fixture
def flatc(arm_bin, tmp_path):
    return Flatc(arm_bin / "flatc", tmp_path / "flatc")


@pytest.fixture
def samples(shared):
    return shared / "data" / "clcache"


def backend(device="Mali", driver="r1", time=9, key="conv"):
    return {
        "deviceName": device,
        "programs": [{"buffer": [-128, time], "program": "conv_2d", "buildInfo": "-w", "md5": "00"}],
        "tunings": [{"key": key, "gloablSize": [8], "localSize": [time], "timeCost": time, "name": "n", "md5": "00"}],
        "driverVersion": driver,
    }


def counts(shown):
    lists = [sum(len(b.get(name, [])) for b in shown["backends"]) for name in ("programs", "tunings", "gemm")]
    return (*lists, len(shown["tuned"]))


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_from_mnn_are_read_and_written_back(tosart, flatc, samples, tmp_path, name):
    sample = samples / f"{name}.cache"
    assert counts(json.loads(tosart("cache", "show", sample, "--json").stdout)) == SAMPLES[name]
    assert "sound" in tosart("cache", "check", sample).stdout
    assert tosart("cache", "merge", sample, sample, "-o", tmp_path / "out").stderr == ""
    assert flatc.decode(tmp_path / "out") == flatc.decode(sample)


@pytest.mark.parametrize(("name", "layout", "prefix"), OLD_SAMPLES)
def test_every_layout_is_read_and_written(tosart, flatc, samples, tmp_path, name, layout, prefix):
    sample, out, text = samples / "layouts" / f"{name}.cache", tmp_path / "out", tmp_path / "out.json"
    shown = json.loads(tosart("cache", "show", sample, "--json").stdout)
    assert (shown["layout"], shown["prefixBytes"]) == (layout, prefix)
    assert counts(shown) == (1, 1, int(layout >= "2.9.2"), int(layout >= "1.2.6"))
    expected = flatc.decode(sample, layout, prefix)

    tosart("cache", "convert", sample, "--layout", layout, "-o", out)
    assert flatc.decode(out, layout, prefix) == expected
    assert out.read_bytes()[:prefix] == sample.read_bytes()[:prefix]

    tosart("cache", "convert", sample, "--layout", layout, "-o", text)
    assert json.loads(text.read_text()) == expected
    tosart("cache", "convert", text, "--layout", layout, "-o", out)
    assert flatc.decode(out, layout) == expected

    tosart("cache", "convert", sample, "-o", out)
    tosart("cache", "check", out)
    current = flatc.decode(out)["backends"][0]
    assert current["deviceName"] == ("Mali-G78" if layout >= "3.1.3" else "unknown")
    assert current["tunings"] == expected.get("backends", [expected])[0]["tunings"]


def test_show_lists_sizes_times_and_shapes(tosart, samples):
    shown = " ".join(tosart("cache", "show", samples / "layouts" / "mnn-3.5.0.cache").stdout.split())
    for part in ["layout 3.5.0", "device: Mali-G78", "conv_2d 512 B", "[8, 56] [4, 4] 77", "12 [1, 3, 8, 8]"]:
        assert part in shown


def test_convert_says_what_it_drops(tosart, flatc, samples, tmp_path):
    old, out = samples / "layouts" / "mnn-2.9.5.cache", tmp_path / "out"
    warnings = tosart("cache", "convert", old, "-o", out).stderr
    assert "'unknown'" in warnings and "preParam: dropped 1" in warnings and "no md5" in warnings
    assert "unknown" not in tosart("cache", "convert", old, "--device-name", "Adreno", "-o", out).stderr
    assert flatc.decode(out)["backends"][0]["deviceName"] == "Adreno"


def test_older_readers_get_what_they_require(tosart, flatc, tmp_path):
    fleet = flatc.encode({"backends": [backend("Mali", time=1), backend("Adreno", time=2)]}, tmp_path / "fleet")
    out, model = tmp_path / "out", tmp_path / "model.mnn"
    model.write_bytes(bytes(range(200)))
    assert "choose one" in tosart("cache", "convert", fleet, "--layout", "1.2.3", "-o", out, code=2).stderr
    tosart("cache", "convert", fleet, "--layout", "1.2.3", "--device-name", "Adreno", "--model", model, "-o", out)
    assert out.read_bytes()[:128] == bytes(range(128))
    program = {"buffer": [-128, 2], "program": "conv_2d", "kernel": "", "buildInfo": "-w"}
    assert flatc.decode(out, "1.2.0", 128)["programs"] == [program]
    tosart("cache", "convert", fleet, "--layout", "3.1.4", "-o", out)
    assert [b["mnnVersion"] for b in flatc.decode(out, "3.1.3")["backends"]] == ["3.1.4", "3.1.4"]
    assert "no layout" in tosart("cache", "convert", fleet, "--layout", "new", "-o", out, code=2).stderr


def test_merge_keeps_the_faster_tuning_and_each_drivers_programs(tosart, flatc, tmp_path):
    entries = [backend(time=5), backend(driver="r2", time=9), backend("Adreno", time=7)]
    files = [flatc.encode({"backends": [entry]}, tmp_path / f"{i}.cache") for i, entry in enumerate(entries)]
    tosart("cache", "merge", *files, "-o", tmp_path / "out")
    entries[1]["tunings"] = entries[0]["tunings"]
    assert flatc.decode(tmp_path / "out") == {"backends": entries}


def test_racing_merges_keep_every_entry(tosart, flatc, tmp_path):
    files = [flatc.encode({"backends": [backend(key=f"k{i}")]}, tmp_path / f"{i}.cache") for i in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda file: tosart("cache", "merge", file, "-o", tmp_path / "out"), files))
    assert len({tuning["key"] for tuning in flatc.decode(tmp_path / "out")["backends"][0]["tunings"]}) == 12


def without_programs(entry):
    """MNN would hold even an empty list to the old driver, and discard the tunings with it."""
    return {field: value for field, value in entry.items() if field != "programs"}


def test_prune(tosart, flatc, tmp_path):
    entries = [backend(), backend(driver="r2"), backend("Adreno")]
    fleet = flatc.encode({"backends": entries}, tmp_path / "fleet")

    def prune(*options, out=tmp_path / "out"):
        tosart("cache", "prune", fleet, *options, "-o", out)
        return flatc.decode(out)["backends"]

    assert prune("--device-name", "Mali") == entries[2:]
    assert prune("--driver-version", "r1") == entries[1:2]
    assert prune("--device-name", "Mali", "--keep") == entries[:2]
    assert "no backend" in tosart("cache", "prune", fleet, "--device-name", "x", "--keep", "-o", fleet, code=2).stderr
    assert "needs" in tosart("cache", "prune", fleet, "-o", fleet, code=2).stderr
    assert prune("--binaries", out=fleet) == list(map(without_programs, entries))


def test_pruning_binaries_saves_the_tunings_from_another_driver_or_none(tosart, flatc, tmp_path):
    """MNN 3.6.1 overwrites the file as it was, and leaves the pruned one alone."""
    entry = backend()
    unnamed = {field: value for field, value in entry.items() if field != "driverVersion"}
    cache = flatc.encode({"backends": [entry, {**entry, "driverVersion": "r2"}, unnamed]}, tmp_path / "cache")
    said = tosart("cache", "check", "--mnn", cache, code=2).stderr
    assert "two drivers" in said and "no driverVersion" in said
    tosart("cache", "prune", cache, "--binaries", "-o", cache)
    tosart("cache", "check", "--mnn", cache)


@pytest.mark.parametrize("more", [[], ["--binaries"]])
@pytest.mark.parametrize("typo", [["--device-name=Mail"], ["--driver-version=r9"], ["-n", "Adreno", "-d", "r2"]])
def test_keeping_what_is_not_there_is_refused(tosart, flatc, tmp_path, typo, more):
    fleet = flatc.encode({"backends": [backend(driver="r2"), backend("Adreno")]}, tmp_path / "fleet")
    before = fleet.read_bytes()
    assert "no backend" in tosart("cache", "prune", fleet, *typo, "--keep", *more, "-o", fleet, code=2).stderr
    assert fleet.read_bytes() == before


def test_an_old_layout_is_not_given_another_devices_entries(tosart, flatc, tmp_path):
    mali = flatc.encode({"backends": [backend()]}, tmp_path / "mali")
    said = tosart("cache", "convert", mali, "--layout=2.9.4", "--device-name=Adreno", "-o", mali, code=2).stderr
    assert "0 of these 1 fit" in said


def test_only_the_cache_itself_is_written_over(tosart, flatc, tmp_path):
    cache, model = (flatc.encode({"backends": [backend()]}, tmp_path / name) for name in ("cache", "model"))
    before = model.read_bytes()
    tosart("cache", "convert", cache, "--layout=1.2.3", "--model", model, "-o", model, code=2)
    assert model.read_bytes() == before
    text = tmp_path / "cache.json"
    tosart("cache", "convert", cache, "-o", text)
    tosart("cache", "prune", text, "--binaries", "-o", text)
    assert json.loads(text.read_text()) == {"backends": [without_programs(backend())]}


@pytest.mark.parametrize("action", ["merge", "convert"])
def test_a_wait_for_the_lock_is_announced(tosart, flatc, tmp_path, action):
    cache = flatc.encode({"backends": [backend()]}, tmp_path / "cache")
    folder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    command = [*tosart.emulator, tosart.path, "cache", action, cache, "-o", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as writer:
        said, was_written = writer.stderr.readline(), (tmp_path / "out").exists()
        os.close(folder)
    assert "waiting for another program's lock" in said and not was_written
    assert writer.returncode == 0 and flatc.decode(tmp_path / "out") == flatc.decode(cache)


@pytest.mark.parametrize("name", ["opencl", "merged"])
def test_released_caches_open_whole(tosart, shared, tmp_path, name):
    released = shared / "data" / "released" / "0573db0"
    tosart("cache", "check", released / f"{name}.cache")
    tosart("cache", "convert", released / f"{name}.cache", "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == json.loads((released / f"{name}.json").read_text())


def test_check_says_what_is_wrong_and_where(tosart, flatc, tmp_path):
    nameless = {"tunings": [{"key": "k", "gloablSize": [1]}]}
    file = flatc.encode({"backends": [backend(), nameless]}, tmp_path / "bad")
    problems = tosart("cache", "check", file, code=2).stderr
    assert "backends[1]: has no deviceName" in problems and "backends[1]: tunings[0]: has no local size" in problems
    file.write_bytes(file.read_bytes()[:-8])
    assert "backends[0]: deviceName: is damaged or cut short" in tosart("cache", "check", file, code=2).stderr


def without(entry, kind, field):
    return {**entry, kind: [{key: value for key, value in entry[kind][0].items() if key != field}]}


OURS = {"deviceName": "Mali", "tunings": [{"key": "tosart/map/0", "gloablSize": [1], "localSize": [1]}]}
# From OpenCLRuntime::setCache of MNN 3.6.1.
DISCARDED = {
    "no md5: 1": [without(backend(), "tunings", "md5")],
    "name no program: 1": [without(backend(), "tunings", "name")],
    "no buildInfo: 1": [without(backend(), "programs", "buildInfo")],
    "two drivers": [backend(), {**backend(driver="r2"), "programs": []}],
    "no driverVersion": [backend("Adreno"), {"deviceName": "Mali", "programs": backend()["programs"]}],
    "tosart's own: 1": [backend(), OURS],
    "md5 differs": [backend(), {"deviceName": "Mali", "tunings": [{**backend()["tunings"][0], "md5": "11"}]}],
}


@pytest.mark.parametrize("cause", DISCARDED)
def test_what_mnn_would_discard_is_reported(tosart, flatc, tmp_path, cause):
    file = flatc.encode({"backends": DISCARDED[cause]}, tmp_path / "cache")
    checked = tosart("cache", "check", file)
    assert "not for MNN" in checked.stdout and "MNN on 'Mali' would discard" in checked.stderr
    assert cause in tosart("cache", "check", "--mnn", file, code=2).stderr
    for action in ("merge", "convert"):
        assert cause in tosart("cache", action, file, "-o", tmp_path / action).stderr


def test_what_mnn_takes_or_never_sees_passes(tosart, flatc, samples, tmp_path):
    fleet = flatc.encode({"backends": [backend(), backend("Adreno", "r2")]}, tmp_path / "fleet")
    ours = flatc.encode({"backends": [OURS]}, tmp_path / "ours")
    assert tosart("cache", "check", "--mnn", fleet, ours, *samples.glob("*.cache")).stderr == ""


def test_a_gemm_that_mnn_would_read_past_is_not_sound(tosart, flatc, tmp_path):
    gemm = {"gemmSize": [1] * 7, "paramInfo": [1] * 13, "md5": "00"}
    file = flatc.encode({"backends": [{**backend(), "gemm": [gemm]}]}, tmp_path / "cache")
    assert "MNN reads 7 and 14" in tosart("cache", "check", file, code=2).stderr


@pytest.mark.parametrize(("action", "name"), [("merge", "a.tosa"), ("convert", "a.tosa"), ("convert", "a.json")])
def test_other_files_are_never_overwritten(tosart, flatc, digits, tmp_path, action, name):
    cache = flatc.encode({"backends": [backend()]}, tmp_path / "cache")
    contents = b'{"mine": 1}' if name.endswith("json") else next(digits.glob("*.tosa")).read_bytes()
    (tmp_path / name).write_bytes(contents)
    assert "not overwritten" in tosart("cache", action, cache, "-o", tmp_path / name, code=2).stderr
    assert (tmp_path / name).read_bytes() == contents


def test_json_errors_name_the_place(tosart, tmp_path):
    (tmp_path / "in.json").write_text('{"backends": [{"tunings": [{"localSize": [1, -1]}]}]}')
    message = tosart("cache", "convert", tmp_path / "in.json", "-o", tmp_path / "out", code=2).stderr
    assert "backends[0].tunings[0].localSize[1] must be a whole number from 0" in message


def test_generated_bindings_and_tosart_read_each_other(tosart, flatc, shared, tmp_path, monkeypatch):
    import flatbuffers

    flatc.run("3.5.0", ["--python"])
    for given in (shared / "data" / "bindings" / "CLCache").glob("*.py"):
        shutil.copyfile(given, flatc.folder / "CLCache" / given.name)
    monkeypatch.syspath_prepend(flatc.folder)
    cache, op = (importlib.import_module(f"CLCache.{name}") for name in ("Cache", "OpInfo"))

    builder = flatbuffers.Builder()
    name = builder.CreateString("pool")
    op.StartInputsVector(builder, 0)
    inputs = builder.EndVector()
    op.Start(builder), op.AddName(builder, name), op.AddType(builder, 47), op.AddInputs(builder, inputs)
    entry = op.End(builder)
    cache.StartTunedVector(builder, 1), builder.PrependUOffsetTRelative(entry)
    tuned = builder.EndVector()
    cache.Start(builder), cache.AddTuned(builder, tuned)
    builder.Finish(cache.End(builder))
    (tmp_path / "theirs").write_bytes(builder.Output())

    tosart("cache", "convert", tmp_path / "theirs", "-o", tmp_path / "theirs.json")
    assert json.loads((tmp_path / "theirs.json").read_text()) == {"tuned": [{"name": "pool", "type": 47, "inputs": []}]}
    tosart("cache", "convert", tmp_path / "theirs", "-o", tmp_path / "ours")
    root = cache.Cache.GetRootAs((tmp_path / "ours").read_bytes())
    assert root.BackendsIsNone() and root.TunedLength() == 1
    read = root.Tuned(0)
    assert (read.Name(), read.Type(), read.InputsIsNone(), read.OutputsIsNone()) == (b"pool", 47, False, True)

    tosart("cache", "convert", shared / "data" / "clcache" / "tuned-ops.cache", "-o", tmp_path / "ours")
    root = cache.Cache.GetRootAs((tmp_path / "ours").read_bytes())
    assert root.Backends(0).ProgramsLength() == 4
    assert root.Tuned(1).Outputs(0).ShapeAsNumpy().tolist() == [1, 8, 4, 4]


def test_a_prefixed_file_without_programs_is_read_back(tosart, samples, tmp_path):
    name = next(name for name, _, prefix in OLD_SAMPLES if prefix)
    tosart("cache", "prune", samples / "layouts" / f"{name}.cache", "--binaries", "-o", tmp_path / "out")
    assert counts(json.loads(tosart("cache", "show", tmp_path / "out", "--json").stdout))[:2] == (0, 1)


def test_what_would_pass_for_another_layout_is_not_written(tosart, flatc, tmp_path):
    nameless = flatc.encode({"backends": [backend("", time=1), backend("Mali", time=2)]}, tmp_path / "nameless")
    said = tosart("cache", "convert", nameless, "--layout", "3.2.0", "-o", tmp_path / "out", code=2).stderr
    assert "taken for another layout" in said
