"""Measures an OpenCL device's peak with gpu_peak.cl. For int8 that leaves out tensor cores, which OpenCL C lacks."""

from __future__ import annotations

import ctypes
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from tosart.device import Device

ALL_TYPES, DEVICE_NAME, FLOAT_LANES, COPY_HOST_MEMORY = 0xFFFFFFFF, 0x102B, 0x103A, 1 << 5
ITEMS_PER_UNIT, WIDEST_BYTES = 4096, 64
LONGEST_SECONDS = 0.1  # of a launch, well short of a watchdog


def _call(name: str, *arguments: Any) -> None:
    if code := getattr(ctypes.CDLL("libOpenCL.so.1"), name)(*arguments):
        raise SystemExit(f"{name} failed with error {code}")


def _create(name: str, *arguments: Any) -> c_void_p:
    function, code = getattr(ctypes.CDLL("libOpenCL.so.1"), name), c_int()
    function.restype = c_void_p
    handle = c_void_p(function(*arguments, byref(code)))
    if code.value:
        raise SystemExit(f"{name} failed with error {code.value}")
    return handle


def _list(name: str, *arguments: Any) -> list[c_void_p]:
    handles, count = (c_void_p * 64)(), c_uint()
    getattr(ctypes.CDLL("libOpenCL.so.1"), name)(*arguments, len(handles), handles, byref(count))
    return [c_void_p(handle) for handle in handles[: count.value]]


def _property(device: c_void_p, which: int, value: Any) -> Any:
    _call("clGetDeviceInfo", device, which, c_size_t(ctypes.sizeof(value)), byref(value), None)
    return value.value


def _find(name: str) -> c_void_p:
    platforms = _list("clGetPlatformIDs")
    devices = (device for platform in platforms for device in _list("clGetDeviceIDs", platform, c_uint64(ALL_TYPES)))
    return next(
        one for one in devices if _property(one, DEVICE_NAME, ctypes.create_string_buffer(1024)) == name.encode()
    )


def operations_per_second(described: Device, integers: bool) -> float:
    device = _find(described.name)
    context = _create("clCreateContext", None, 1, byref(device), None, None)
    queue = _create("clCreateCommandQueue", context, device, c_uint64(0))
    source = c_char_p(Path(__file__).with_suffix(".cl").read_bytes())
    program = _create("clCreateProgramWithSource", context, 1, byref(source), None)
    lanes = max(_property(device, FLOAT_LANES, c_uint()), 2)
    options = f"-w -DINTEGERS={integers:d} -DLANES={lanes} -DNVIDIA={'NVIDIA' in described.vendor:d}"
    if described.has_integer_dot and described.version.startswith("OpenCL 3"):
        options += " -cl-std=CL3.0"
    _call("clBuildProgram", program, 1, byref(device), options.encode(), None, None)
    kernel = _create("clCreateKernel", program, b"run")

    items = ITEMS_PER_UNIT * described.compute_units
    zeros = ctypes.create_string_buffer((items + 1) * WIDEST_BYTES)
    out = _create("clCreateBuffer", context, c_uint64(COPY_HOST_MEMORY), c_size_t(len(zeros)), zeros)
    _call("clSetKernelArg", kernel, 0, c_size_t(ctypes.sizeof(out)), byref(out))

    def timed(turns: int) -> tuple[float, float]:
        products = c_int()
        _call("clSetKernelArg", kernel, 1, c_size_t(ctypes.sizeof(c_int)), byref(c_int(turns)))
        start = time.perf_counter()
        _call("clEnqueueNDRangeKernel", queue, kernel, 1, None, byref(c_size_t(items)), None, 0, None, None)
        size = c_size_t(ctypes.sizeof(products))
        _call("clEnqueueReadBuffer", queue, out, True, c_size_t(0), size, byref(products), 0, None, None)
        seconds = time.perf_counter() - start
        return seconds, 2 * products.value * turns * items / seconds

    turns = 64
    timed(turns)  # a driver may compile at the first launch
    while timed(turns)[0] < LONGEST_SECONDS / 2:
        turns *= 2
    return max(timed(turns)[1] for _ in range(5))
