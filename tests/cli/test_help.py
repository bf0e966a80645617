"""Each command's --help, and the man pages, the manual and the completion against it."""
import functools
import getpass
import os
import re
import shlex
import subprocess

import pytest

from program import TOP, output, rdmasnoop
from screen import Screen

COMMANDS = ["top", "hist", "events", "why", "ports", "topo", "qps", "serve", "doctor", "record",
            "report"]
OPTION = r"(?<![\w-])--?[a-zA-Z][a-z-]*"
MAN_PAGE = (TOP / "docs/rdmasnoop.8").read_text()
SOURCES = (f"PATH={shlex.quote(str(TOP))}/build:$PATH\n"
           "source /usr/share/bash-completion/bash_completion\n"
           f"source {shlex.quote(str(TOP))}/scripts/package/completion.bash\n")
every_command = pytest.mark.parametrize("command", ["", *COMMANDS])


@functools.cache
def help_of(command):
    return output(*command.split(), "--help")


def items(text):
    """What a help text says of each option, as one line that starts with the option's names."""
    found = re.findall(r"^ {2,6}(-\S+(?: \S+)*)(.*(?:\n {7,}.*)*)", text, re.M)
    return {option: " ".join((head + rest).split())
            for head, rest in found for option in re.findall(OPTION, head)}


def all_items():
    return [item for command in ["", *COMMANDS] for item in items(help_of(command)).items()]


def man_items(page):
    found = re.findall(r"^\.It Fl (.*)((?:\n(?!\.It|\.El).*)*)", page, re.M)
    return {"-" + name: head + text for head, text in found
            for name in re.findall(r"(^\S+|(?<= , )-\S+)", head)}


def completions(*lines, cwd=None):
    """What is offered at the end of each line."""
    script = SOURCES
    for line in lines:
        words = ["rdmasnoop", *line.split(" ")]
        script += (f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1} COMPREPLY=()\n"
                   f"COMP_LINE={shlex.quote(' '.join(words))}; COMP_POINT=${{#COMP_LINE}}\n"
                   '_rdmasnoop; echo "${COMPREPLY[*]}"\n')
    result = subprocess.run(["bash", "-c", script], check=True, text=True, stdout=subprocess.PIPE,
                            timeout=300, cwd=cwd)
    return [set(line.split()) for line in result.stdout.splitlines()]


@every_command
def test_help_fits_a_terminal_and_has_usage_and_examples(command):
    text = help_of(command)
    assert max(len(line) for line in text.splitlines()) <= 80
    assert f"\nUsage: rdmasnoop {command or '[COMMAND]'} [OPTIONS]" in text
    heading, *examples = text.split("\n\n")[-1].splitlines()
    assert heading == "Examples:" and len(examples) >= 2
    assert all(f"rdmasnoop {command}" in example for example in examples)
    assert output("help", *command.split()) == output("-h", *command.split()) == text


@every_command
def test_examples_use_only_the_options_of_their_command(command):
    examples = re.sub(r" \| .*", "", help_of(command).split("\n\n")[-1])
    assert set(re.findall(OPTION, examples)) <= set(items(help_of(command)))


@pytest.mark.parametrize("command, has, lacks", [
    ("", "--view --ucx --csv", "--listen --state --output"),
    ("top", "--counter --sysfs --by", "--format --json --view --ucx"),
    ("ports", "--counter --all", "--pid --by --source"),
    ("topo", "--nvlink --json", "--csv --pid --duration"),
    ("serve", "--listen --by", "--sort --all --format"),
    ("record", "--output --interval --sudo-user", "--by --merge --json"),
    ("report", "--merge --show --output", "--duration --source --user")])
def test_help_has_only_the_options_of_its_command(command, has, lacks):
    listed = set(items(help_of(command)))
    assert set(has.split()) <= listed and not set(lacks.split()) & listed


@pytest.mark.parametrize("command, option, ending", [
    ("", "--by", "peer, device, rank (default: process)"),
    ("top", "--by", ": process, container, pod, job, user (default: process)"),
    ("qps", "--by", "(default: qp)"),
    ("serve", "--by", "(default: container,pod,job)"),
    ("topo", "--format", ": text, json, dot, mooncake (default: text)"),
    ("record", "--interval", "(default: 100ms)"),
    ("record", "--output", "(default: rdmasnoop-%h-%p.jsonl)"),
    ("report", "--output", "is compressed")])
def test_help_has_the_keywords_and_defaults_of_its_command(command, option, ending):
    assert items(help_of(command))[option].endswith(ending)


def test_help_after_the_start_of_cmd_is_not_ours():
    assert output("record", "-h", "echo") == help_of("record")
    assert rdmasnoop("record", "--bogus", "echo", "-h").returncode == 125


def test_help_man_page_and_completion_have_the_same_commands():
    in_help = re.findall(r"^  rdmasnoop ([a-z]+)", help_of("").split("\n\n")[1], re.M)
    assert in_help == re.findall(r"^\.It Cm (\w+)", MAN_PAGE, re.M) == [*COMMANDS, "help"]
    assert completions("", "help ") == [set(in_help)] * 2
    assert completions("to", "top", "top ") == [{"top", "topo"}, {"top", "topo"}, set()]


def test_man_page_has_the_options_keywords_and_defaults_of_help():
    described = man_items(MAN_PAGE)
    assert "--device" in described and set(described) == {option for option, _ in all_items()}
    for option, text in all_items():
        words = re.findall(r"\(default: (\S+)\)", text)
        if option != "--sort":
            words += re.findall(r"[\w-]+", "".join(re.findall(r": ([\w-]+(?:, [\w-]+)+)", text)))
        assert [word for word in words if word not in described[option]] == [], option


def test_man_page_of_the_hardware_check_has_the_options_of_its_help():
    text = subprocess.check_output([TOP / "scripts/hardware-check", "--help"], text=True)
    described = man_items((TOP / "docs/rdmasnoop-hardware-check.8").read_text())
    assert "--device" in described and set(described) == set(items(text))


def test_manual_has_the_options_of_help():
    manual = (TOP / "docs/commands.md").read_text()
    assert [option for option, _ in all_items() if option not in manual] == []


@every_command
def test_completion_has_the_long_options_of_help(command):
    [offered] = completions(f"{command} --".lstrip())
    assert offered == {option for option in items(help_of(command)) if option.startswith("--")}


@pytest.mark.parametrize("line", [
    "--by", "top --by", "report --by", "--format", "topo --format", "report --format", "hist --of",
    "report --show", "--source", "qps --state", "--view", "--sort"])
def test_completion_has_the_keywords_that_the_program_names(line):
    refusal = rdmasnoop(*line.split(), "?").stderr
    choices = re.search(r"choose from (.*?)(, or a heading.*)?$", refusal)[1]
    assert completions(f"{line} ") == [set(choices.split(", "))]


def test_completion_knows_which_options_take_a_value():
    """The word after such an option is no command."""
    listed = dict(all_items())
    valued = {option for option, text in listed.items() if re.match(r"(-\w, )?\S+ [A-Z[]", text)}
    answers = completions(*(f"{option} report --sho" for option in listed))
    assert {option for option, answer in zip(listed, answers) if not answer} == valued


def test_completion_of_what_the_host_has(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    pids, names, users, *paths = completions(
        "-p 1,", "--comm bas", "record -u ", "report f", "report a --merge f", "--host-root f",
        "topo --sysfs f", "--cgroup f", "--max-qps f", "qps f", cwd=tmp_path)
    assert f"1,{os.getpid()}" in pids and "bash" in names and getpass.getuser() in users
    assert paths == [{"file", "folder"}] * 2 + [{"folder"}] * 3 + [set()] * 2


def test_completion_script_goes_by_the_names_that_help_gives_to_values():
    script = (TOP / "scripts/package/completion.bash").read_text()
    kinds = set(re.findall(r"^\t([A-Z]+)\*?\)", script, re.M)) - {"CMD"}
    named = {name for _, text in all_items() for name in re.findall(r"--\S+ ([A-Z]+)", text)}
    assert "DEV" in kinds and kinds <= named


def test_completion_in_a_terminal(tmp_path):
    (tmp_path / "a run.jsonl").touch()
    (tmp_path / "rc").write_text(
        f"{SOURCES}cd {shlex.quote(str(tmp_path))}; PS1='ready ' HISTFILE=")
    with Screen(tmp_path, "bash", "--rcfile", tmp_path / "rc", size=(100, 24)) as screen:
        screen.expect("^ready")
        for typed, completed in [
                ("rep\t--by=job,pe\ta\t", r"report --by=job,peer a\ run.jsonl"),
                ("--comm top se\t--li\t", "--comm top serve --listen"),
                ("--listen host:1 se\t--max-o\t", "--listen host:1 serve --max-owners"),
                ("rec\t--sudo\t-o out sha512s\t", "record --sudo-user -o out sha512sum"),
                ("record --force-overwrite=f\t", "record --force-overwrite=false"),
                ("record -d a:1 --user=b sha512s\t", "record -d a:1 --user=b sha512sum"),
                ("record sort --rever\t", "record sort --reverse")]:
            screen.press("C-u", f"rdmasnoop {typed}")
            screen.expect(f"^ready rdmasnoop {re.escape(completed)} ?$")
