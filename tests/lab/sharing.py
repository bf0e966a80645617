"""A pytest plugin by which two guests share one list of tests, each taking the next that is free.

One goes through the files backwards, so that they meet in one file at most, and few fixtures of
module scope are set up twice.
"""
import hashlib
import itertools
import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--claims", metavar="DIRECTORY",
                     help="under $LAB_OUT: run only the tests that no other guest has claimed")
    parser.addoption("--backwards", action="store_true", help="start with the last file")


def claim(directory, item):
    try:
        (directory / hashlib.sha256(item.nodeid.encode()).hexdigest()).mkdir()
    except FileExistsError:
        return False
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    options = session.config.option
    # pytest's own loop reports errors of collection.
    if not options.claims or options.collectonly or session.testsfailed:
        return None
    directory = Path(os.environ["LAB_OUT"], options.claims)
    items = sorted(session.items, key=lambda item: item.path, reverse=options.backwards)
    ours = (item for item in items if claim(directory, item))
    # pytest needs to know the next test, to tell which fixtures to keep.
    for item, following in itertools.pairwise(itertools.chain(ours, [None])):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if session.shouldfail or session.shouldstop:
            raise session.Interrupted(session.shouldfail or session.shouldstop)
    return True
