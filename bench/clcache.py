"""Times `tosart cache merge` on 10,000 and on 100,000 tunings: python -m bench.clcache build/tosart"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_cache(command: str, path: Path, keys: range) -> None:
    tunings = [{"key": f"kernel_{i}", "gloablSize": [i, 8], "localSize": [4, 4], "timeCost": keys.stop} for i in keys]
    text = path.with_suffix(".json")
    text.write_text(json.dumps({"backends": [{"deviceName": "device", "tunings": tunings}]}))
    subprocess.run([command, "cache", "convert", text, "-o", path], check=True)


def merge_seconds(command: str, folder: Path, count: int) -> float:
    """The best of five merges of two files of `count` tunings each, half of which are in both."""
    first, second, out = (folder / name for name in ("first", "second", "out"))
    write_cache(command, first, range(count))
    write_cache(command, second, range(count // 2, count + count // 2))
    times = []
    for _ in range(5):
        out.unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run([command, "cache", "merge", first, second, "-o", out], check=True)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        small, large = (merge_seconds(sys.argv[1], Path(name), count) for count in (10_000, 100_000))
    print(f"10,000 tunings: {small * 1e3:.0f} ms; 100,000: {large * 1e3:.0f} ms; ratio {large / small:.1f}")
