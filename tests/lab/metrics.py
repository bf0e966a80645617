"""Scraping `rdmasnoop serve`, by hand and with Prometheus."""
import http.client
import json
import re
import subprocess
import urllib.parse

import yaml

from harness import PATIENCE, TOP, is_listening, wait_for

PORT = 9877
PROMETHEUS_PORT = 19090
PROGRAMS = TOP / "build/lab/prometheus/usr/bin"
DEPLOY = TOP / "scripts/deploy"


def get(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def page():
    status, text = get(PORT, "/metrics")
    assert status == 200
    return text


def await_page():
    """Reports wait while a device leaves or returns, and `serve` meanwhile gives no figures."""
    return wait_for(lambda: (answer := get(PORT, "/metrics"))[0] == 200 and answer[1], "a page")


def samples(text, name, **wanted):
    """(labels, value) of each series of this name that has the wanted labels."""
    found = []
    for labels, value in re.findall(rf"^rdmasnoop_{name}(?:{{(.*)}})? (\S+)$", text, re.M):
        labels = {key: json.loads(quoted)
                  for key, quoted in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)}
        if wanted.items() <= labels.items():
            found.append((labels, float(value)))
    return found


def total(text, name, **wanted):
    """None if there is no such series."""
    found = samples(text, name, **wanted)
    return sum(value for _, value in found) if found else None


class Prometheus:
    """Scrapes with the settings that we ship, as if the exporter were itself in a pod."""

    def __init__(self, lab):
        settings = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())["scrape_configs"][0]
        settings["scrape_interval"] = "2s"
        settings["static_configs"] = [{"targets": [f"127.0.0.1:{PORT}"], "labels": {
            "container": "exporter", "pod": "exporter", "namespace": "exporter"}}]
        config = lab.directory / "prometheus.yml"
        config.write_text(json.dumps({"scrape_configs": [settings]}))
        lab.spawn(PROGRAMS / "prometheus", "--config.file", config, "--storage.tsdb.path",
                  lab.directory / "tsdb", "--web.listen-address", f"127.0.0.1:{PROMETHEUS_PORT}",
                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def wait_ready(self):
        wait_for(lambda: is_listening(PROMETHEUS_PORT) and
                 get(PROMETHEUS_PORT, "/-/ready")[0] == 200, "Prometheus")

    def query(self, expression):
        """(labels, value) of each result. A query that it refuses fails the test."""
        status, text = get(PROMETHEUS_PORT, "/api/v1/query?query=" + urllib.parse.quote(expression))
        assert status == 200, f"{expression}: {text}"
        return [(result["metric"], float(result["value"][1]))
                for result in json.loads(text)["data"]["result"]]

    def by(self, label, expression):
        return {labels.get(label): value for labels, value in self.query(expression)}


def dashboard_queries():
    """With Grafana's variables filled in, and its label_values() spelt as PromQL."""
    dashboard = json.loads((DEPLOY / "dashboard.json").read_text())
    values = {"top": "10", "instance": ".*", "namespace": ".*", "__rate_interval": "1m",
              "__range": "1h"}
    queries = {panel["title"]: re.sub(r"\$(\w+)", lambda name: values[name[1]], target["expr"])
               for panel in dashboard["panels"] for target in panel["targets"]}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            queries[variable["name"]] = re.sub(r"label_values\((\w+), (\w+)\)",
                                               r'count by (\2) (\1{\2!=""})', variable["query"])
    return queries


def manual_queries():
    blocks = re.findall(r"```promql\n(.*?)```", (TOP / "docs/monitoring.md").read_text(), re.S)
    return [query for block in blocks for query in block.split("\n\n")]
