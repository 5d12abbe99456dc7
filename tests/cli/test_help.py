import re


def test_every_command_describes_itself(tosart):
    commands = re.findall(r"^  (\S+)", tosart("--help").stdout, re.MULTILINE)
    assert {"run", "bench", "inspect", "compare", "stats"} <= set(commands)
    for command in commands:
        assert tosart(command, "--help").stdout.startswith(f"Usage: tosart {command} ")
        assert tosart("help", command).stdout == tosart(command, "--help").stdout
        assert "no-such-option" in tosart(command, "--no-such-option", code=2).stderr


def test_without_a_command(tosart):
    assert tosart(code=2).stderr == tosart("--help").stdout
    assert "there is no command 'walk'" in tosart("walk", code=2).stderr
    assert re.fullmatch(r"tosart \d+\.\d+\.\d+\n", tosart("--version").stdout)
