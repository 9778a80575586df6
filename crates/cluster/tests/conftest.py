import itertools
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
import servers
from servers import LOOPBACK

NUMBERS = itertools.count()


class Skep:
    """A new home with some settings, and a database of its own."""

    def __init__(self, folder, settings):
        self.folder, self.settings, self.database = folder, settings, f"d{next(NUMBERS)}"
        self.home = folder / "home"

    def start(self, *words, **settings):
        conf = servers.site(self.folder / f"conf{next(NUMBERS)}", self.settings | settings)
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "HADOOP_"))}
        variables |= {"SKEP_HOME": str(self.home), "HIVE_CONF_DIR": conf, "TZ": "UTC"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([os.environ["SKEP"], *map(str, words)], cwd=self.folder, env=variables, **pipes)

    def run(self, *words, status=0, **settings):
        """Gives the output, or the error output of a command that is to fail."""
        process = self.start(*words, **settings)
        self.out, self.err = process.communicate(timeout=120)
        assert bool(process.returncode) == bool(status), self.err
        return self.err if status else self.out

    def script(self, text):
        return ["hive", "-S", "-e", f"set hive.exec.dynamic.partition.mode=nonstrict; use {self.database}; {text}"]

    def hive(self, text, **options):
        return self.run(*self.script(text), **options)

    def dfs(self, *words, **options):
        return self.run("hdfs", "dfs", *words, **options)

    def with_database(self):
        self.run("hive", "-S", "-e", f"create database {self.database}")
        return self

    def numbers(self, count):
        """Makes the table `numbers`, and gives the sum of its `n`."""
        (self.folder / "n.txt").write_text("".join(f"{n}\x01{n % 7}\x01the number {n % 1000}\n" for n in range(count)))
        self.hive("create table numbers (n bigint, day int, name string); load data local inpath 'n.txt' into table numbers")
        return sum(range(count))


@contextmanager
def relay(address, on_request=lambda data: True):
    """Gives an address that leads to `address`. A client's bytes go on only while `on_request` says so."""
    host, port = address.split(":")

    def forward(source, target, goes_on):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and goes_on(data):
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while client := listener.accept()[0]:
                server = socket.create_connection((host, int(port)))
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for way in [(client, server, on_request), (server, client, bool)]:
                    threading.Thread(target=forward, args=way, daemon=True).start()

    with socket.create_server((LOOPBACK, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"{LOOPBACK}:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def nowhere():
    """An address of ours that refuses every connection."""
    with socket.socket() as bound:
        bound.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{bound.getsockname()[1]}"


def shared(name, program):
    @pytest.fixture(scope="session", name=name)
    def fixture(tmp_path_factory):
        if not os.environ[program]:
            pytest.skip(f"{program} is not there")
        with getattr(servers, name)(tmp_path_factory.mktemp(name)) as settings:
            yield settings

    return fixture


hadoop, bucket, cluster = shared("hadoop", "REFERENCE"), shared("bucket", "WEED"), shared("cluster", "SKEP")


@pytest.fixture
def local():
    return {}


@pytest.fixture
def skep(request, tmp_path):
    """With the settings of the fixtures that its parameter names."""
    settings = {}
    for name in request.param.split("+"):
        settings |= request.getfixturevalue(name)
    return Skep(tmp_path, settings).with_database()


def on(*kinds):
    return pytest.mark.parametrize("skep", kinds, indirect=True)
