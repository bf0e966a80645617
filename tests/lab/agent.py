"""What the second guest of `scripts/lab --hosts 2` runs. hosts.py is its client.

A connection brings one request, a line of JSON with a method of Request and its arguments, and gets
one answer. Only the first guest is on this network.
"""
import contextlib
import json
import os
import socket
import socketserver
import subprocess
from pathlib import Path

ADDRESS = ("192.0.2.2", 7000)
streams = {}
processes = {}


class Request(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        name, *arguments = json.loads(self.rfile.readline())
        try:
            answer = {"result": getattr(self, f"do_{name}")(*arguments)}
        except OSError as error:
            answer = {"error": [error.errno, error.strerror, error.filename]}
        self.wfile.write(json.dumps(answer).encode() + b"\n")

    def do_stream(self):
        """Keeps the connection, to be a process's standard input, output or error."""
        stream = self.connection.dup()
        streams[stream.fileno()] = stream
        return stream.fileno()

    def do_spawn(self, command, options):
        try:
            process = subprocess.Popen(command, start_new_session=True, **options)
        finally:
            for name in "stdin", "stdout", "stderr":
                if options[name] in streams:
                    streams.pop(options[name]).close()
        processes[process.pid] = process
        return process.pid

    def do_wait(self, pid, seconds):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return processes[pid].wait(seconds)

    def do_signal(self, pid, number):
        processes[pid].send_signal(number)

    def do_signal_group(self, pid, number):
        os.killpg(pid, number)

    def do_read(self, path):
        return Path(path).read_text()


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = socket.SOMAXCONN

    def shutdown_request(self, request):
        """Only closes it, since a shutdown would end a stream too."""
        request.close()


if __name__ == "__main__":
    with Server(ADDRESS, Request) as server:
        Path(os.environ["LAB_OUT"], os.environ["LAB_RUN"], "second.ready").touch()
        server.serve_forever(poll_interval=None)
