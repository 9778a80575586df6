"""The servers of an estate, each on loopback with its files in a folder, and the settings that lead skep there.

As a command, it runs another with those settings: servers.py hadoop|bucket|cluster|tls_cluster [NAME=VALUE...] -- COMMAND...
The variables SKEP, REFERENCE and WEED name the programs.
"""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

LOOPBACK = "127.0.0.1"
KEYS = {"accessKey": "test-key", "secretKey": "test-secret"}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)
    return found


def site(folder, settings):
    folder.mkdir(parents=True, exist_ok=True)
    each = (f"<property><name>{name}</name><value>{escape(str(value))}</value></property>" for name, value in settings.items())
    (folder / "hive-site.xml").write_text(f"<configuration>{''.join(each)}</configuration>")
    return str(folder)


@contextmanager
def running(command, log, **variables):
    """Gives a process whose `said(pattern)` waits for that in its output."""
    with log.open("w") as output:
        process = subprocess.Popen(map(str, command), stdout=output, stderr=output, env=os.environ | variables)

    def said(pattern):
        assert process.poll() is None, log.read_text()
        return re.search(pattern, log.read_text(errors="replace"))

    process.said = lambda pattern: until(lambda: said(pattern), f"{pattern} in {log}")
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def hadoop(folder):
    """Real HDFS, and a real metastore on it."""
    (name_node, metastore), reference = free_ports(2), os.environ["REFERENCE"]
    variables = {"REFERENCE_STATE": str(folder), "REFERENCE_FS": f"hdfs://{LOOPBACK}:{name_node}"}
    with running([reference, "hdfs-server", name_node], folder / "hdfs.log", **variables) as hdfs:
        hdfs.said("ready")
        with running([reference, "metastore", metastore], folder / "metastore.log", **variables) as server:
            uri = server.said(r"ready (\S+)\n")[1]
            yield {"skep.remote": "true", "fs.defaultFS": variables["REFERENCE_FS"], "hive.metastore.uris": uri}


@contextmanager
def bucket(folder):
    """SeaweedFS, with the bucket `lake`."""
    names = [f"{part}.port{kind}" for part in ["s3", "master", "volume", "filer"] for kind in ["", ".grpc"]]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    users = {"identities": [{"name": "test", "credentials": [KEYS], "actions": ["Admin", "Read", "Write", "List"]}]}
    (folder / "users.json").write_text(json.dumps(users))
    options = ports | {"dir": folder, "ip": LOOPBACK, "ip.bind": LOOPBACK, "s3.config": folder / "users.json"}
    options |= {"master.telemetry": "false", "s3.port.iceberg": 0, "master.volumeSizeLimitMB": 4096, "volume.max": 32}
    options |= {f"{part}.localSocket": folder / f"{part}.socket" for part in ["s3", "filer"]}
    flags = [f"-{name}={value}" for name, value in options.items()]
    with running([os.environ["WEED"], f"-logdir={folder}", "server", "-s3", *flags], folder / "weed.log") as weed:
        weed.said("Start Seaweed S3 API Server")
        endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
        sign = [
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--user",
            ":".join(KEYS.values()),
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        ]
        for path, body in [("lake", []), ("lake/.ready", ["--data", "."])]:
            command = ["curl", "-sf", "-o", os.devnull, "-X", "PUT", *sign, *body, f"{endpoint}/{path}"]
            until(lambda command=command: subprocess.run(command).returncode == 0, path)
        access = {"endpoint": endpoint, "access.key": KEYS["accessKey"], "secret.key": KEYS["secretKey"]}
        yield {"skep.remote": "true", "fs.defaultFS": "s3a://lake"} | {f"fs.s3a.{name}": value for name, value in access.items()}


@contextmanager
def node(folder, role, *options):
    """A scheduler or a worker, with its `address`."""
    home = Path(tempfile.mkdtemp(dir=folder, prefix=role))
    command = [os.environ["SKEP"], "cluster", role, "--bind", LOOPBACK, "--port", "0", *options]
    with running(command, home / "log", SKEP_HOME=str(home / "home")) as process:
        process.address, process.home = process.said(r"listening on (\S+)\n")[1], home / "home"
        yield process


@contextmanager
def cluster(folder, *options):
    """A scheduler and two workers of one core, which get even the smallest statement."""
    with node(folder, "scheduler", *options) as scheduler, ExitStack() as workers:
        for _ in range(2):
            workers.enter_context(node(folder, "worker", "--scheduler", scheduler.address, "--cores", "1", *options))
        yield {"skep.cluster": scheduler.address, "skep.cluster.least.input": "0"}


@contextmanager
def tls_cluster(folder):
    """The same with a secret, as a cluster of several machines has."""
    name, secret = "skep.cluster.secret", secrets.token_hex(32)
    with cluster(folder, "--hiveconf", f"{name}={secret}") as settings:
        yield settings | {name: secret}


if __name__ == "__main__":
    end = sys.argv.index("--")
    with tempfile.TemporaryDirectory() as folder, globals()[sys.argv[1]](Path(folder)) as settings:
        conf = site(Path(folder) / "conf", settings | dict(pair.split("=", 1) for pair in sys.argv[2:end]))
        status = subprocess.run(sys.argv[end + 1 :], env=os.environ | {"HIVE_CONF_DIR": conf}).returncode
    sys.exit(status)
