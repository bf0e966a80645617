"""A program in a terminal of tmux's, with a server of its own."""
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

PATIENCE = int(os.environ.get("PATIENCE", 90))


class Screen:
    """When the program has ended, the screen says how, and whether the terminal's modes changed."""

    def __init__(self, directory, *command, size=(80, 24)):
        self.socket = directory / f"tmux{len(list(directory.glob('tmux*')))}"
        script = (f"ulimit -c 0; echo before; modes=$(stty -g); trap : INT QUIT; "
                  f"{shlex.join(map(str, command))}; echo status $?; "
                  '[ "$modes" = "$(stty -g)" ] && echo modes kept || echo modes lost; exec cat')
        self.tmux("start-server", ";", "set", "-g", "status", "off", ";",
                  "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def __enter__(self):
        return self

    def __exit__(self, *unused):
        self.close()

    def close(self):
        self.tmux("kill-server")

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket,
                               *map(str, arguments)], check=True, stdout=subprocess.PIPE,
                              env={**os.environ, "LC_ALL": "C.UTF-8"}, encoding="utf-8",
                              timeout=PATIENCE).stdout

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def pid(self):
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def expect(self, *patterns, without=()):
        """Waits until the screen matches all of these at once, and returns it."""
        deadline = time.monotonic() + PATIENCE
        while True:
            text = self.text()
            wrong = [pattern for pattern in (*patterns, *without)
                     if bool(re.search(pattern, text, re.M)) != (pattern in patterns)]
            if not wrong:
                return text
            assert time.monotonic() < deadline, f"gave up on {wrong} with:\n{text}"
            time.sleep(0.1)

    def expect_restored(self, status):
        text = self.expect("^before$", f"status {status}$", "^modes kept$", without=["q quit"])
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
                         ).split() == ["0", "1", "0"]
        return text
