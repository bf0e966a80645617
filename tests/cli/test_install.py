"""`make install`, and the man pages and the completion against --help."""
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from screen import Screen

TOP = Path(__file__).resolve().parents[2]
PROGRAM = TOP / "build/rdmasnoop"
SOURCES = ("source /usr/share/bash-completion/bash_completion\n"
           f"source {shlex.quote(str(TOP))}/scripts/package/completion.bash\n")
OPTION = r"(?<![\w-])--?[a-zA-Z][a-z-]*"


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=300,
                          **options).stdout


def make(*arguments):
    output("make", "-s", "-C", TOP, *arguments, env={"PATH": os.environ["PATH"]}, umask=0o077)


def files(directory):
    return {str(path.relative_to(directory)): path.stat().st_mode & 0o777
            for path in directory.rglob("*") if path.is_file()}


def listed(program):
    """The options that --help gives a line."""
    heads = re.findall(r"^ {2,6}(-\S+(?: \S+)*)", output(program, "--help"), re.M)
    return {option for head in heads for option in re.findall(OPTION, head)}


def commands():
    usage = output(PROGRAM, "--help").split("\n\n")[1]
    return set(re.findall(r"^  rdmasnoop ([a-z]+)", usage, re.M))


def completions(*lines):
    """What is offered at the end of each line."""
    script = SOURCES
    for line in lines:
        words = ["rdmasnoop", *line.split(" ")]
        script += (f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1} COMPREPLY=()\n"
                   f"COMP_LINE={shlex.quote(' '.join(words))}; COMP_POINT=${{#COMP_LINE}}\n"
                   '_rdmasnoop; echo "${COMPREPLY[*]}"\n')
    return [set(line.split()) for line in output("bash", "-c", script).splitlines()]


@pytest.mark.parametrize("staged", [False, True])
def test_install_and_uninstall(tmp_path, staged):
    prefix = "/opt/snoop" if staged else f"{tmp_path}/prefix"
    settings = [f"PREFIX={prefix}", f"DESTDIR={tmp_path}/a stage" if staged else "DESTDIR="]
    root = tmp_path / ("a stage/opt/snoop" if staged else "prefix")
    (root / "bin").mkdir(parents=True)
    (root / "bin/other").touch()

    make("install", *settings)
    installed = files(root)
    assert len(files(tmp_path)) == len(installed)
    assert installed.pop("bin/rdmasnoop") == installed.pop("bin/rdmasnoop-hardware-check") == 0o755
    del installed["bin/other"]
    assert set(installed.values()) == {0o644}
    assert {"share/man/man8/rdmasnoop.8", "share/bash-completion/completions/rdmasnoop",
            "share/doc/rdmasnoop/LICENSE"} <= set(installed)
    assert output(root / "bin/rdmasnoop", "-V") == output(PROGRAM, "-V")
    unit = (root / "lib/systemd/system/rdmasnoop.service").read_text()
    assert f"\nExecStart={prefix}/bin/rdmasnoop serve " in unit
    manual = root / "share/doc/rdmasnoop"
    links = re.findall(r"\]\(([^)#:]+)[)#]", (manual / "README.md").read_text())
    assert links and [link for link in links if not (manual / link).exists()] == []

    make("uninstall", *settings)
    assert list(files(root)) == ["bin/other"] and not manual.exists()


@pytest.mark.parametrize("page, program", [
    ("rdmasnoop.8", PROGRAM), ("rdmasnoop-hardware-check.8", TOP / "scripts/hardware-check")])
def test_man_page_has_the_options_of_help(page, program):
    items = re.findall(r"^\.It Fl (.*)", (TOP / "docs" / page).read_text(), re.M)
    options = {"-" + name for item in items for name in re.findall(r"(^\S+|(?<= , )-\S+)", item)}
    assert "--device" in options and options == listed(program)


def test_man_page_and_completion_have_the_commands_of_help():
    items = re.findall(r"^\.It Cm (\w+)", (TOP / "docs/rdmasnoop.8").read_text(), re.M)
    assert "top" in items and [set(items)] == [commands()] == completions("")


def test_completion_has_the_long_options_of_help():
    offered = set().union(*completions("--", *(f"{command} --" for command in commands())))
    assert offered == {option for option in listed(PROGRAM) if option.startswith("--")}


@pytest.mark.parametrize("option", ["--by", "--format", "--of", "--show", "--source", "--state",
                                    "--view", "--sort"])
def test_completion_has_the_keywords_that_the_program_names(option):
    refusal = subprocess.run([PROGRAM, option, "?"], text=True, stderr=subprocess.PIPE).stderr
    choices = re.search(r"choose from (.*?)(, or a heading.*)?$", refusal)[1]
    assert completions(f"{option} ") == [{choice.split()[-1] for choice in choices.split(", ")}]


def test_completion_knows_which_options_take_a_value():
    """The word after such an option is no command."""
    valued = re.findall(r"^ {2,6}(?:(-\w), )?(--[a-z-]+) [A-Z[]", output(PROGRAM, "--help"), re.M)
    options = sorted(listed(PROGRAM))
    answers = completions(*(f"{option} report --sho" for option in options))
    assert {option for option, answer in zip(options, answers) if not answer} == {
        option for pair in valued for option in pair if option}


def test_completion_in_a_terminal(tmp_path):
    (tmp_path / "a run.jsonl").touch()
    (tmp_path / "rc").write_text(
        f"{SOURCES}cd {shlex.quote(str(tmp_path))}; PS1='ready ' HISTFILE=")
    with Screen(tmp_path, "bash", "--rcfile", tmp_path / "rc", size=(100, 24)) as screen:
        screen.expect("^ready")
        for typed, completed in [
                ("rep\t--by=job,pe\ta\t", r"report --by=job,peer a\ run.jsonl"),
                ("--comm top se\t--li\t", "--comm top serve --listen"),
                ("rec\t--sudo\t-o out sha512s\t", "record --sudo-user -o out sha512sum"),
                ("record sort --rever\t", "record sort --reverse")]:
            screen.press("C-u", f"rdmasnoop {typed}")
            screen.expect(f"^ready rdmasnoop {re.escape(completed)} ?$")
