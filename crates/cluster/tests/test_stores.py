"""Files in HDFS and in S3."""

import itertools
import os
import re
import threading
import time
from contextlib import ExitStack

import pytest
from conftest import Skep, on, relay

FORMATS = ["textfile", "orc", "parquet", "avro", "sequencefile", "rcfile"]


@on("hadoop", "bucket")
def test_the_file_commands(skep):
    top, odd = f"/{skep.database}", "a b%3A+日本.txt"
    (skep.folder / "small").write_text("one\n")
    (skep.folder / "large").write_bytes(large := os.urandom(21 << 20))
    skep.dfs("-mkdir", "-p", f"{top}/in/empty", f"{top}/{odd}.d")
    skep.dfs("-put", "small", "large", f"{top}/in")
    assert "File exists" in skep.dfs("-put", "small", f"{top}/in", status=1)
    skep.dfs("-appendToFile", "small", f"{top}/in/small")
    skep.dfs("-cp", f"{top}/in/small", f"{top}/in/{odd}")
    skep.dfs("-mv", f"{top}/in", f"{top}/out")
    inside = [f"{odd}.d", "out", *(f"out/{name}" for name in [odd, "empty", "large", "small"])]
    assert skep.dfs("-ls", "-R", "-C", top).splitlines() == [f"{top}/{name}" for name in inside]
    assert skep.dfs("-cat", f"{top}/o*/{{a,s}}*") == "one\n" * 4
    skep.dfs("-get", f"{top}/out/large", "back")
    assert (skep.folder / "back").read_bytes() == large
    skep.dfs("-rm", "-r", f"{top}/out")
    skep.dfs("-test", "-e", f"{top}/out", status=1)
    skep.run("restore", f"{skep.settings['fs.defaultFS']}{top}/out")
    assert skep.dfs("-count", f"{top}/out").split()[:3] == ["2", "3", str(len(large) + 16)]
    skep.dfs("-rm", "-r", "-skipTrash", f"{top}/*")
    assert skep.dfs("-ls", top) == ""


@on("hadoop")
def test_attributes_are_those_of_hdfs(skep):
    file = f"/{skep.database}"
    for words in [["-touchz"], ["-chmod", "640"], ["-chown", "grace:navy"], ["-setrep", "2"]]:
        skep.dfs(*words, file)
    assert skep.dfs("-stat", "%a %u %g %r", file) == "640 grace navy 2\n"


@on("hadoop", "bucket")
def test_every_format_is_read_in_ranges(skep):
    total = skep.numbers(300_000)
    for name in FORMATS:
        script = f"create table {name}_t stored as {name} as select * from numbers; select count(*), sum(n), max(name) from {name}_t"
        assert skep.hive(script) == f"300000\t{total}\tthe number 999\n", name


@on("hadoop", "bucket")
def test_a_reader_keeps_its_rows_through_an_overwrite_and_a_drop(skep):
    total = skep.numbers(900_000)
    skep.hive(
        "create table t (n bigint, name string) partitioned by (day int); insert into t partition (day) "
        "select n, name, day from numbers"
    )
    reader = skep.start(*skep.script("set skep.threads=1; select n, repeat(name, 5) from t"))
    first = reader.stdout.readline()
    skep.hive("insert overwrite table t partition (day) select 0, '', day from numbers where n < 7; drop table t purge")
    assert sum(int(line.split()[0]) for line in [first, *reader.stdout]) == total, reader.stderr.read()
    assert reader.wait() == 0


CHANGES = [b"PUT ", b"DELETE ", b"POST ", b"rename2", b"mkdirs", b"alter_", b"add_part", b"drop_"]
STATEMENTS = {
    "insert overwrite table t partition (day) values (10, 'a'), (20, 'c')": "t\n10\ta\n2\tb\n20\tc\n",
    "alter table t rename to u": "u\n1\ta\n2\tb\n",
    "drop table t": "",
}
BEFORE = "t\n1\ta\n2\tb\n"


@on("hadoop", "bucket")
@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_kill_at_any_request_leaves_all_or_nothing(skep, statement):
    fuse, lock = {}, threading.Lock()

    def on_request(data):
        with lock:
            if fuse and any(word in data[:100] for word in CHANGES):
                fuse["left"] -= 1
                if fuse["left"] == 0:
                    fuse["victim"].kill()
        return True

    def state():
        tables = skep.hive("show tables")
        return tables + "".join(skep.hive(f"select * from {name} order by day") for name in tables.split())

    with ExitStack() as relays:
        for name, value in skep.settings.items():
            if address := re.search(r"127.0.0.1:\d+", value):
                skep.settings[name] = value.replace(address[0], relays.enter_context(relay(address[0], on_request)))
        skep.database += "_relayed"
        skep.run("hive", "-e", f"create database {skep.database} location '/{skep.database}'")
        skep.hive("create table t (n int) partitioned by (day string); insert into t partition (day) values (1, 'a'), (2, 'b')")
        # The statement is killed ever later, until it has taken effect.
        for requests in itertools.count(1):
            with lock:
                fuse.update(left=requests, victim=(victim := skep.start(*skep.script(statement))))
            victim.communicate()
            with lock:
                fuse.clear()
            if (now := state()) != BEFORE:
                break
            assert victim.returncode == -9
        assert (now, requests > 1) == (STATEMENTS[statement], True)
        assert ".skep" not in skep.hive(f"create table last as select 1; dfs -ls -R /{skep.database}")


@on("hadoop")
def test_a_late_rollback_leaves_what_another_machine_has_written(skep, tmp_path):
    victims, name_node = [], skep.settings["fs.defaultFS"].removeprefix("hdfs://")
    skep.hive(f"create external table t (n int) location '/{skep.database}'; insert into t values (1)")
    (tmp_path / "other").mkdir()
    other = Skep(tmp_path / "other", skep.settings)
    with relay(name_node, lambda data: not (b"rename2" in data and victims and victims.pop()())) as relayed:
        skep.hive(f"create external table same (n int) location 'hdfs://{relayed}/{skep.database}'")
        victim = skep.start(*skep.script("!sleep 1; insert overwrite table same values (2)"))
        victims.extend([lambda: victim.kill() or True, lambda: False])
        assert victim.wait() == -9
        os.utime(skep.home / "log/pending", (time.time() - 60,) * 2)
        other.run("hive", "-e", f"insert overwrite table {skep.database}.t values (3)")
        assert skep.hive("select * from t") == "3\n"
        assert "_recovered" in skep.err and skep.dfs("-cat", f"/{skep.database}/_recovered*") == "1\n"


@on("bucket")
def test_two_machines_that_add_rows_at_once_lose_none(skep, tmp_path):
    create = f"create external table t (n int) location '/{skep.database}'"
    machines = [Skep(tmp_path / str(number), skep.settings) for number in range(3)]
    for machine in machines:
        machine.folder.mkdir()
        machine.with_database().hive(create)
    writers = [machine.start(*machine.script("insert into t values (1);" * 8)) for machine in machines]
    assert [writer.wait() for writer in writers] == [0] * 3
    assert machines[0].hive("select count(*) from t") == "24\n"


@on("bucket")
def test_a_bucket_is_changed_only_by_consent(skep):
    path, unasked = f"s3a://lake/{skep.database}", {"skep.remote": "false"}
    skep.dfs("-touchz", path)
    assert skep.dfs("-ls", "-C", path, **unasked) == f"{path}\n"
    assert "skep.remote=true" in skep.dfs("-rm", path, status=1, **unasked)


@on("bucket")
def test_what_is_wrong_with_a_bucket_is_named(skep, nowhere):
    for path, settings, cause in [
        ("s3a://lake/x", {"fs.s3a.endpoint": f"http://{nowhere}"}, "refused"),
        ("s3a://lake/x", {"fs.s3a.bucket.lake.secret.key": "wrong-secret"}, "signature"),
        ("s3a://other/x", {}, "bucket does not exist"),
        ("s3a://lake/x", {"fs.s3a.encryption.algorithm": "SSE-C"}, "not implemented"),
    ]:
        error = skep.dfs("-ls", path, status=1, **settings)
        assert path[:10] in error and cause in error and "wrong-secret" not in error


@on("hadoop")
def test_a_name_service_fails_over(skep, nowhere):
    skep.dfs("-touchz", f"/{skep.database}")
    active, answers = skep.settings["fs.defaultFS"].removeprefix("hdfs://"), [True]
    with relay(active, lambda _: answers[0]) as first:
        nodes = {f"dfs.namenode.rpc-address.pair.{name}": it for name, it in zip("abc", [nowhere, first, active], strict=True)}
        service = nodes | {"dfs.ha.namenodes.pair": "a,b,c", "fs.defaultFS": "hdfs://pair"}
        os.mkfifo(skep.folder / "gate")
        session = skep.start("hive", "-S", "-e", f"dfs -ls -C /{skep.database}; !cat gate; dfs -ls -C /{skep.database}", **service)
        with (skep.folder / "gate").open("w"):
            answers[0] = False
        assert session.communicate() == (f"/{skep.database}\n" * 2, "")


@on("local")
def test_what_is_wrong_with_hdfs_is_named(skep, nowhere):
    path, consent = f"hdfs://{nowhere}/x", {"skep.remote": "true"}
    assert "skep.remote=true" in skep.dfs("-ls", path, status=1)
    assert f"cannot reach the name node at {nowhere}" in skep.dfs("-ls", path, status=1, **consent)
    assert "Kerberos" in skep.dfs("-ls", path, status=1, **consent, **{"hadoop.security.authentication": "kerberos"})
