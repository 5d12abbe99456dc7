"""ctypes takes the package's word for each structure, so the C compiler checks that word here."""

import ctypes
import os
import subprocess
import sys

import tosart


def structures():
    modules = [module for name, module in sys.modules.items() if name.startswith("tosart.")]
    values = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    values += [tosart.clcache._structure(v) for v in values if v.__module__ == "tosart.clcache"]
    return {value for value in values if issubclass(value, ctypes.Structure) and hasattr(value, "_fields_")}


def test_structures_match_the_headers(root):
    lines = [f'#include "{path}"' for path in [*root.glob("include/tosart/*.h"), root / "python/native/call.c"]]
    assert len(structures()) > 25
    for structure in structures():
        name = structure.__name__
        lines.append(f'_Static_assert(sizeof({name}) == {ctypes.sizeof(structure)}, "{name}");')
        for member, _ in structure._fields_:
            field = getattr(structure, member)
            same = f"offsetof({name}, {member}) == {field.offset} && sizeof((({name} *)0)->{member}) == {field.size}"
            lines.append(f'_Static_assert({same}, "{name}.{member}");')
    command = [os.environ.get("CC", "cc"), "-fsyntax-only", "-I", root / "include", "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
