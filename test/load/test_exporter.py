#!/usr/bin/env python3
"""The manual's query file, read by the Prometheus exporter that Debian has."""

import contextlib
import http.client
import math
import re
import shutil
import socket
import subprocess

from harness import TOP, Failure, Sandbox, main, wait_until
from harness.session import Session
from harness.tap import Tap

LOOPBACK = "127.0.0.1"


def scrape(port):
    """The metrics of ddl_sync and of the exporter's errors, by name, or by state for the state."""
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
    metrics = {}
    pattern = r"^(ddl_sync_\w+|pg_exporter_\w+_error)(\{.*\})? (\S+)$"
    for name, labels, value in re.findall(pattern, text, re.M):
        if name.startswith("ddl_sync") and not re.search('"postgres".*subscription="sub"', labels):
            raise Failure(f"{name} has the labels {labels}")
        state = re.search(r'state="(\w+)"', labels)
        metrics[state[1] if state else name.removeprefix("ddl_sync_")] = float(value)
    return metrics


def first_scrape(port, state, stalled):
    """The first scrape that finds the subscription in a state, and stalled or not."""
    scrapes = []

    def is_found():
        scrapes.append(scrape(port))
        return state in scrapes[-1] and (scrapes[-1]["stalled_seconds"] > 0) == stalled

    wait_until(is_found, f"the exporter to show the state {state}")
    return scrapes[-1]


@contextlib.contextmanager
def exporter(program, node):
    """Run the exporter, and yield its port.  It inherits its socket, so nobody else can take it."""
    script = 'exec 3<&0 </dev/null; export LISTEN_PID=$$ LISTEN_FDS=1; exec "$@"'
    options = ["--web.systemd-socket", f"--extend.query-path={TOP}/docs/prometheus.yaml"]
    # Its own queries are for the majors of its time.
    options += ["--disable-default-metrics", "--disable-settings-metrics"]
    options += ["--no-collector.bgwriter", "--no-collector.database", "--log.level=error"]
    source = node.conninfo.replace("user=postgres", "user=prometheus sslmode=disable")
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
        process = subprocess.Popen(
            ["sh", "-c", script, "sh", program, *options],
            env={"DATA_SOURCE_NAME": source},
            stdin=listener,
        )
    try:
        yield port
    finally:
        process.kill()
        process.wait()


def test():
    program = shutil.which("prometheus-postgres-exporter")
    if not program:
        print("1..0 # SKIP prometheus-postgres-exporter is not installed")
        return 0
    tap = Tap(5)
    with Sandbox("exporter") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
        sub.subscribe(pub, "ddl = 'all'")
        sub.sql("CREATE ROLE prometheus LOGIN IN ROLE pg_monitor")
        pub.sql("CREATE TABLE t (id int PRIMARY KEY)")
        sub.catch_up(pub)

        with exporter(program, sub) as port:
            metrics = first_scrape(port, "streaming", stalled=False)
            errors = [name for name, value in metrics.items() if "error" in name and value]
            tap.empty(errors, "the exporter reads the file, and its queries run")
            counts = [metrics[name] for name in ("drifted_objects", "tables_copying")]
            tap.equal(counts, [0, 0], "a healthy subscription has nothing to count")
            manual = (TOP / "docs/operations.md").read_text()
            rule = re.search(r"^ddl_sync_stalled_seconds .*", manual, re.M)[0]
            unknown = [name for name in re.findall(r"ddl_sync_(\w+)", rule) if name not in metrics]
            tap.empty(unknown, "the manual's rule has only metrics that exist")

            with contextlib.closing(Session(sub)) as holder:
                holder.run("BEGIN; LOCK t;")
                pub.sql("INSERT INTO t VALUES (1)")
                sub.wait_for("SELECT state = 'blocked' FROM ddl_sync.status")
                metrics = first_scrape(port, "blocked", stalled=True)
                tap.equal(metrics["blocking_processes"], 1, "a stall shows, with its cause")

            pub.stop("immediate")
            metrics = first_scrape(port, "failed", stalled=True)
            tap.ok(math.isnan(metrics["behind_bytes"]), "a publisher that is gone spoils no scrape")
    return tap.status


main(test)
