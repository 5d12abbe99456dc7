"""Each folder includes only what the table in docs/architecture.md allows."""

import re


def allowed_includes(root):
    """Maps each folder of the table to the folders of src/ that it may include."""
    rows = re.findall(r"^\| (`\w+/.*`) \|.*\|(.*)\|$", (root / "docs/architecture.md").read_text(), re.MULTILINE)
    return {
        root / folder: set(re.findall(r"\w+", names))
        for folders, names in rows
        for folder in re.findall(r"`(\S+)/`", folders)
    }


def test_the_table_lists_every_folder_after_those_that_it_includes(root):
    table = allowed_includes(root)
    assert set(table) == {root / "cli", root / "python", *(p for p in (root / "src").iterdir() if p.is_dir())}
    earlier = set()
    for folder, layers in table.items():
        earlier.add(folder.name)
        assert layers <= earlier, folder


def test_sources_keep_to_the_table(root):
    wrong, count = [], 0
    for folder, layers in allowed_includes(root).items():
        for source in [*folder.rglob("*.[ch]"), *folder.rglob("*.inc")]:
            for name in re.findall(r'^\s*#\s*include ["<](.+)[">]', source.read_text(), re.MULTILINE):
                count += 1
                header = next((p for base in (source.parent, root / "src") if (p := base / name).exists()), None)
                common = [] if folder.name == "os" else ["os", "base"]
                places = [folder, *(root / "src" / layer for layer in [*common, *layers])]
                if header and not any(header.resolve().is_relative_to(place) for place in places):
                    wrong.append(f"{source.relative_to(root)} includes {name}")
    assert count > 100 and wrong == []


# Those of ISO C that ask nothing of the system, the compilers' intrinsics, and our own.
PORTABLE_HEADERS = re.compile(
    r"(assert|complex|ctype|float|inttypes|limits|math|setjmp|string|std\w+|\w*intrin|arm_neon|tosart/\w+)\.h"
)


def test_only_the_layer_for_the_system_includes_its_headers(root):
    found = [
        (source.relative_to(root / "src"), name)
        for source in (root / "src").rglob("*.[ch]")
        for name in re.findall(r"^\s*#\s*include <(.+)>", source.read_text(), re.MULTILINE)
        if not PORTABLE_HEADERS.fullmatch(name)
    ]
    assert found and [f"{source} includes {name}" for source, name in found if source.parts[0] != "os"] == []
