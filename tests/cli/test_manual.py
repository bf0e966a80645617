"""The README and the pages under docs/: their links, and their reason codes."""
import re
import subprocess

import pytest

from program import TOP

PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
CODES = re.findall(r"^DEFINE_REASON\((\w+)", (TOP / "user/model/reasons.def").read_text(), re.M)


def reasons_table(*arguments):
    return subprocess.run([TOP / "scripts/reasons-table", *arguments], capture_output=True,
                          text=True)


def prose(page):
    """The page without its code blocks, in which # and [] mean something else."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub derives them from the headings."""
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)]


def relative_links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if ":" not in link]


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


def codes_in_tables(page):
    """The words in backquotes in each table column whose heading is "reason code"."""
    for table in re.findall(r"(?:^\|.*\n)+", prose(page), re.M):
        rows = [re.split(r"(?<!\\)\|", line) for line in table.splitlines()]
        for heading, *cells in zip(*rows, strict=True):
            if heading.strip() == "reason code":
                yield from re.findall(r"`([^`]+)`", " ".join(cells))


def test_reasons_page_is_current():
    result = reasons_table()
    assert (result.returncode, result.stderr) == (0, "")
    assert (TOP / "docs/reasons.md").read_text() == result.stdout, \
        "run scripts/reasons-table >docs/reasons.md"
    assert list(codes_in_tables(TOP / "docs/reasons.md")) == CODES


def test_reasons_table_escapes_markdown(tmp_path):
    (tmp_path / "def").write_text('DEFINE_REASON(a, TOO_LOW,\n\t"b|c_*, d)",\n\t"see \\"e\\"")\n')
    last = reasons_table(tmp_path / "def").stdout.splitlines()[-1]
    assert last == r'| `a` | `partial` | b\|c_\*, d) | see "e" |'


@pytest.mark.parametrize("arguments", ['a, NEW_EFFECT, "b", "c"', 'a, UNSEEN, "b" "c", "d"'])
def test_reasons_table_drops_no_reason_in_silence(tmp_path, arguments):
    (tmp_path / "def").write_text(f"DEFINE_REASON({arguments})\n")
    result = reasons_table(tmp_path / "def")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot parse" in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert [link for link in relative_links(page) if not resolves(page, link)] == []


def test_readme_links_to_every_page():
    linked = {TOP / link.partition("#")[0] for link in relative_links(PAGES[0])}
    assert set(PAGES[1:]) - linked == set()


def test_reason_codes_in_tables_exist():
    mentioned = {(page.name, code) for page in PAGES for code in codes_in_tables(page)}
    assert any(name == "accuracy.md" for name, _ in mentioned)
    assert {(name, code) for name, code in mentioned if code not in CODES} == set()
