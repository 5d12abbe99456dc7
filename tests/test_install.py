"""What `cmake --install` gives, used from outside the checkout after the installed tree has been moved."""

import re
import shlex
import shutil

import pytest

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(tosart 0.1 REQUIRED)
add_executable(shared classify.c)
target_link_libraries(shared tosart::tosart)
add_executable(static classify.c)
target_link_libraries(static tosart::static)
"""


@pytest.fixture(scope="module")
def prefix(installed, build, tmp_path_factory):
    if "CMAKE_BUILD_TYPE:STRING=Coverage" in (build / "CMakeCache.txt").read_text():
        pytest.skip("a coverage build is not for installing")
    folder = tmp_path_factory.mktemp("install")
    installed("cmake")("--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libtosart.so")).parent


@pytest.fixture
def classifies(installed, digits):
    def check(program, **env):
        text = (digits / "image.txt").read_text()
        return "This is a 6." in installed(program)(digits / "model.tosa", input=text, env=env).stdout

    return check


@pytest.mark.parametrize("static", [[], ["--static"]])
def test_pkg_config(installed, libraries, classifies, root, tmp_path, static):
    env = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags = shlex.split(installed("pkg-config")("--cflags", "--libs", *static, "tosart", env=env).stdout)
    source = shutil.copy(root / "examples" / "classify.c", tmp_path)
    installed("cc")("-std=c11", "-pedantic-errors", source, *static, *flags, "-o", tmp_path / "classify")
    assert classifies(tmp_path / "classify", LD_LIBRARY_PATH="" if static else str(libraries))


def test_find_package(installed, prefix, classifies, root, tmp_path):
    shutil.copy(root / "examples" / "classify.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    installed("cmake")("-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    installed("cmake")("--build", tmp_path / "build")
    for name in ("shared", "static"):
        assert classifies(tmp_path / "build" / name)
        assert ("[libtosart.so.0]" in installed("readelf")("-d", tmp_path / "build" / name).stdout) == (
            name == "shared"
        )


def test_the_libraries_export_the_public_api_and_nothing_else(installed, prefix, libraries):
    headers = "".join(path.read_text() for path in prefix.glob("include/tosart/*.h"))
    declared = set(re.findall(r"^TOSART_API [^(;]*?(\w+)\(", headers, re.MULTILINE))
    assert "tosart_context_run" in declared
    for option, name in [("--dynamic", "libtosart.so"), ("--extern-only", "libtosart.a")]:
        listing = installed("nm")(option, "--defined-only", libraries / name).stdout
        assert set(re.findall(r"^\w+ \w (\S+)", listing, re.MULTILINE)) == declared


def test_the_shared_library_needs_only_libc(installed, libraries):
    needed = re.findall(r"Shared library: \[(lib\w+)", installed("readelf")("-d", libraries / "libtosart.so").stdout)
    assert "libc" in needed and set(needed) <= {"libc", "libm", "libdl", "libpthread"}


def test_the_library_never_prints_or_exits(installed, libraries):
    used = set(re.findall(r" U (\w+)", installed("nm")("--dynamic", libraries / "libtosart.so").stdout))
    assert "calloc" in used
    assert not used & {"abort", "exit", "_exit", "__assert_fail", "stdout", "stderr", "printf", "puts", "perror"}


@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c99"), ("c++", "c++11")])
def test_each_header_stands_alone(installed, prefix, compiler, standard):
    language = "c++" if "+" in standard else "c"
    options = [f"-std={standard}", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I", prefix / "include"]
    installed(compiler)(*options, "-x", language, *prefix.glob("include/tosart/*.h"))


def test_manual_page(installed, prefix, tosart):
    page = installed("man")(
        "--warnings", "-M", prefix / "share" / "man", "tosart", env={"MANWIDTH": "500", "LC_ALL": "C"}
    )
    assert page.stderr == ""
    for command in re.findall(r"^  (\S+)", tosart("--help").stdout, re.MULTILINE):
        assert f"tosart {command} " in page.stdout
    assert re.search(r"\n +--threads=N\s+Threads to use", page.stdout)


def test_bash_completion(installed, prefix):
    def complete(*words):
        script = """. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _tosart "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"; complete -p tosart >&2"""
        file = prefix / "share" / "bash-completion" / "completions" / "tosart"
        return installed("bash")("-c", script, file, prefix / "bin" / "tosart", *words).stdout.split()

    assert complete("ins") == ["inspect"]
    assert complete("bench", "m.tosa", "--pro") == ["--profile"]
    assert complete("run", "--device", "re") == complete("run", "--device", "=", "re") == ["reference"]
    assert complete("cache", "me") == ["merge"]
    assert complete("run", "mod") == []


def test_zsh_completion(installed, prefix):
    def offered(*words):
        script = """fpath=($0); autoload _tosart; words=("$@") CURRENT=$# PREFIX=$words[-1]
            compadd() { print -l -- "$@" }; _describe() { print -l ${(P)2} }; _tosart"""
        folder = prefix / "share" / "zsh" / "site-functions"
        return installed("zsh")("-fc", script, folder, prefix / "bin" / "tosart", *words).stdout.splitlines()

    assert "run:Run a model on arrays" in offered("")
    assert "--profile" in offered("bench", "--")
