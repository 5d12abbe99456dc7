"""A FlatBuffers schema for each CLCache layout, written from the format's field list, and flatc run on it."""

import json
import subprocess
from pathlib import Path

LAYOUTS = ["1.1.0", "1.1.4", "1.2.0", "1.2.6", "2.9.2", "2.9.4", "3.1.3", "3.2.0", "3.2.1", "3.5.0"]


def schema(layout: str) -> str:
    def since(release: str, fields: str, until: str = "9") -> str:
        return fields if release <= layout < until else ""

    md5 = since("3.2.1", "md5:string;")
    lists = "programs:[Shader]; tunings:[Autotuning];"
    later_lists = since("2.9.2", "gemm:[GemmInfo];") + since("2.9.4", "preParam:[PreParamInfo];", "3.2.0")
    tuned = since("1.2.6", "tuned:[OpInfo];")
    tables = {
        "TensorInfo": "shape:[int];",
        "OpInfo": "name:string; type:int; inputs:[TensorInfo]; outputs:[TensorInfo];",
        "Shader": f"buffer:[byte]; {since('1.2.0', 'program:string; kernel') or 'key'}:string; buildInfo:string;{md5}",
        "Autotuning": "key:string; gloablSize:[uint]; localSize:[uint];"
        + since("1.1.4", "timeCost:uint;")
        + since("3.2.1", "name:string;")
        + md5,
        "GemmInfo": f"gemmSize:[uint]; paramInfo:[uint]; {md5}",
        "PreParamInfo": "preParamName:string; preParamData:uint;",
        "BackendInfo": since("3.1.3", "mnnVersion:string;", "3.2.1")
        + f"deviceName:string; {lists}{later_lists}"
        + since("3.5.0", "driverVersion:string;"),
        "Cache": since("3.1.3", "backends:[BackendInfo];" + tuned) or lists + tuned + later_lists,
    }
    body = "".join(f"table {name} {{{fields}}}\n" for name, fields in tables.items())
    return f"namespace CLCache;\n{body}root_type Cache;\n"


class Flatc:
    def __init__(self, program: Path, folder: Path):
        self.program = program
        self.folder = folder
        folder.mkdir()

    def run(self, layout: str, flags: list[str], *files: str) -> None:
        (self.folder / "cache.fbs").write_text(schema(layout))
        subprocess.run([self.program, *flags, "cache.fbs", *files], cwd=self.folder, check=True, capture_output=True)

    def decode(self, path: Path, layout: str = "3.5.0", skip: int = 0) -> object:
        (self.folder / "in.bin").write_bytes(path.read_bytes()[skip:])
        self.run(layout, ["--json", "--strict-json", "--raw-binary"], "--", "in.bin")
        return json.loads((self.folder / "in.json").read_text())

    def encode(self, value: object, path: Path, layout: str = "3.5.0") -> Path:
        (self.folder / "out.json").write_text(json.dumps(value))
        self.run(layout, ["--binary"], "out.json")
        return (self.folder / "out.bin").rename(path)
