"""Run by scripts/test-hbase, which names the binary in $SKEP. Every test has a home and a gateway of its own."""

import os
import re
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import happybase
from Hbase_thrift import AlreadyExists, IllegalArgument, Mutation, TAppend
from Hbase_thrift import IOError as HbaseError
from thriftpy2.thrift import TException

SKEP = os.environ["SKEP"]


def mapped(mapping, table):
    handler = "stored by 'org.apache.hadoop.hive.hbase.HBaseStorageHandler'"
    return f"{handler} with serdeproperties ('hbase.columns.mapping'='{mapping}') tblproperties ('hbase.table.name'='{table}')"


class Home:
    def __init__(self, test, **settings):
        self.test, self.path = test, Path(test.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"SKEP_HOME": str(self.path), "PATH": os.environ["PATH"]}
        pairs = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
        (self.path / "conf").mkdir()
        (self.path / "conf/skep-site.xml").write_text(f"<configuration>{pairs}</configuration>")

    def run(self, *args, text="", fails=False):
        done = subprocess.run([SKEP, *args], input=text, env=self.env, capture_output=True, text=True)
        self.test.assertEqual(done.returncode != 0, fails, done.stderr)
        return done.stderr if fails else done.stdout

    def hive(self, statements, fails=False):
        return self.run("hive", "-S", "-e", statements, fails=fails)

    def shell(self, commands, fails=False):
        printed = self.run("hbase", "shell", "-n", text=commands, fails=fails)
        return re.sub(r"Took .*|timestamp=\d{13}", "", printed)

    def serve(self, *options):
        command = [SKEP, "hbase", "thrift", "start", "-p", "0", "-b", "127.0.0.1", *options]
        self.gateway = subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True)
        self.test.addCleanup(lambda gateway=self.gateway: (gateway.kill(), gateway.communicate()))
        self.port = int(self.gateway.stderr.readline().rsplit(":", 1)[1])

    def client(self, **settings):
        return Home(self.test, **{"skep.remote": "true", "skep.hbase.gateway": f"127.0.0.1:{self.port}"}, **settings)


class Served(unittest.TestCase):
    def setUp(self):
        self.home = Home(self)
        self.home.serve()

    def connect(self, **options):
        connection = happybase.Connection("127.0.0.1", self.home.port, **options)
        self.addCleanup(connection.close)
        return connection

    def table(self):
        connection = self.connect()
        connection.create_table("t", {"f": {"max_versions": 2}, "g": {"time_to_live": 100}})
        return connection.table("t")


class Happybase(Served):
    def test_it_reads_what_hive_wrote_and_the_reverse(self):
        self.home.hive(
            f"create table t (k string, n int, m map<string,string>) {mapped(':key,f:n#b,g:', 't')};"
            "insert into t select '键', 7, map('a', '值')"
        )
        for options in [{}, {"transport": "framed"}, {"transport": "framed", "protocol": "compact"}]:
            table = self.connect(**options).table("t")
            self.assertEqual(table.row("键".encode()), {b"f:n": struct.pack(">i", 7), b"g:a": "值".encode()})
        table.put("k", {"f:n": struct.pack(">i", -2), "g:x": "1", "g:y": "2"})
        self.assertEqual(self.home.hive("select * from t"), 'k\t-2\t{"x":"1","y":"2"}\n键\t7\t{"a":"值"}\n')

    def test_tables(self):
        table, connection = self.table(), self.connect()
        families = table.families()
        self.assertEqual((families[b"f"]["max_versions"], families[b"g"]["time_to_live"]), (2, 100))
        self.assertEqual([(it["start_key"], it["end_key"]) for it in table.regions()], [(b"", b"")])
        self.assertRaises(AlreadyExists, connection.create_table, "t", {"f": {}})
        self.assertRaises(IllegalArgument, connection.create_table, "../up", {"f": {}})
        self.assertRaises(HbaseError, connection.delete_table, "t")
        connection.compact_table("t", major=True)
        connection.disable_table("t")
        self.assertFalse(connection.is_table_enabled("t"))
        self.assertRaises(HbaseError, table.row, "k")
        self.assertEqual(connection.tables(), [b"t"])
        connection.delete_table("t")
        self.assertEqual(connection.tables(), [])

    def test_versions_and_deletes(self):
        table = self.table()
        for at in (1, 2, 3):
            table.put("k", {"f:a": str(at), "f:b": "b", "g:expired": "x"}, timestamp=at)
        self.assertEqual(table.cells("k", "f:a", include_timestamp=True), [(b"3", 3), (b"2", 2)])
        self.assertEqual(table.row("k", timestamp=3), {b"f:a": b"2", b"f:b": b"b"})
        table.delete("k", ["f:a"], timestamp=2)
        self.assertEqual(table.cells("k", "f:a"), [b"3"])
        table.delete("k")
        self.assertEqual(table.row("k"), {})
        table.put("k", {"f:a": "x"})
        table.put("k", {"f:a": "y"})
        self.assertEqual(table.cells("k", "f:a"), [b"y", b"x"])

    def test_scans(self):
        table = self.table()
        with table.batch() as batch:
            for at in range(300):
                batch.put(f"{at:03}", {"f:a": str(at % 7), "f:b": "", "g:c": "c"})

        def keys(**options):
            return [int(key) for key, _ in table.scan(**options)]

        self.assertEqual(keys(batch_size=7), list(range(300)))
        self.assertEqual(keys(row_start="010", row_stop="013"), [10, 11, 12])
        self.assertEqual(keys(row_prefix=b"29", reverse=True, limit=2), [299, 298])
        self.assertEqual(keys(filter="SingleColumnValueFilter('f','a',=,'binary:6')", limit=2), [6, 13])
        self.assertEqual(keys(scan_batching=2, batch_size=3, limit=5), [0, 0, 1, 1, 2])
        self.assertEqual(list(next(table.scan(columns=["g", "f:b"], sorted_columns=True))[1]), [b"f:b", b"g:c"])
        self.assertEqual([key for key, _ in table.rows(["005", "none", "001"])], [b"005", b"001"])

    def test_an_open_scan_holds_up_no_writer_and_sees_none(self):
        table = self.table()
        for key in "abc":
            table.put(key, {"f:a": "old"})
        scan = table.scan(batch_size=1)
        next(scan)
        self.home.shell("put 't', 'c', 'f:a', 'new'\nmajor_compact 't'\ntruncate 't'")
        self.assertEqual([row[b"f:a"] for _, row in scan], [b"old", b"old"])
        self.assertEqual(list(table.scan()), [])

    def test_atomic_changes(self):
        table = self.table()
        with ThreadPoolExecutor(4) as pool:
            tables = [self.connect().table("t") for _ in range(4)]
            sums = pool.map(lambda own: [own.counter_inc("k", "f:n") for _ in range(20)], tables)
        self.assertEqual(sorted(sum(sums, [])), list(range(1, 81)))
        self.assertEqual(table.counter_get("k", "f:n"), 80)
        client, put = table.connection.client, Mutation(column=b"f:a", value=b"x")
        self.assertEqual([client.checkAndPut(b"t", b"k", b"f:a", None, put, {}) for _ in "12"], [True, False])
        self.assertEqual(client.append(TAppend(b"t", b"k", [b"f:a"], [b"y"]))[0].value, b"xy")

    def test_a_batch_with_a_bad_row_writes_nothing(self):
        table = self.table()
        with self.assertRaises(HbaseError) as caught, table.batch() as batch:
            batch.put("good", {"f:a": "1"})
            batch.put("bad", {"none:a": "1"})
        self.assertIn(b"`none`", caught.exception.message)
        self.assertEqual(list(table.scan()), [])

    def test_a_write_outlasts_a_killed_gateway(self):
        self.table().put("k", {"f:a": "1"})
        self.home.gateway.kill()
        self.assertIn("value=1", self.home.shell("get 't', 'k'"))


class Guards(Served):
    def test_an_oversized_frame_ends_only_its_connection(self):
        with socket.create_connection(("127.0.0.1", self.home.port), timeout=60) as raw:
            raw.sendall(struct.pack(">I", 1 << 30) + b"\x80\x01\x00\x01")
            self.assertEqual(raw.recv(1), b"")
        self.assertEqual(self.connect().tables(), [])

    def test_with_users_only_they_get_in_and_a_reader_cannot_write(self):
        self.table().put("k", {"f:a": "1"})
        self.home.run("user", "add", "ada", "--role", "reader", text="correct horse\n")
        self.assertRaises(TException, self.connect().tables)
        client = self.home.client(**{"skep.hbase.user": "ada"})
        client.env["SKEP_HBASE_PASSWORD"] = "correct horse"
        self.assertIn("value=1", client.shell("get 't', 'k'"))
        self.assertIn("permission denied", client.shell("deleteall 't', 'k'", fails=True))
        client.env["SKEP_HBASE_PASSWORD"] = "wrong horse"
        self.assertNotIn("horse", client.shell("list", fails=True))

    def test_the_daemon_script_starts_one_gateway_and_stops_it(self):
        start = ["hbase-daemon.sh", "start", "thrift", "-p", "0", "-b", "127.0.0.1"]
        self.addCleanup(self.home.run, "hbase-daemon.sh", "stop", "thrift")
        self.assertIn("no option", self.home.run(*start, "--wrong", fails=True))
        self.home.port = int(self.home.run(*start).rsplit(":", 1)[1])
        self.assertEqual(self.connect().tables(), [])
        self.assertIn("running", self.home.run(*start, fails=True))
        self.home.run("hbase-daemon.sh", "stop", "thrift")
        self.home.run(*start)

    def test_a_promise_of_protection_is_not_ignored(self):
        options = ["-p", "0", "-b", "127.0.0.1", "-Dhbase.thrift.ssl.enabled=true"]
        self.assertIn("not implemented", self.home.run("hbase", "thrift", "start", *options, fails=True))


COMMANDS = """
create 's', 'a', {NAME => 'a1', VERSIONS => 3, TTL => 2000000000}
put 's', 'r1', 'a1:x', 'one', 1; put 's', 'r1', 'a1:x', 'two', 2; put 's', 'r1', 'a1:x', 'three', 3
put 's', 'r2', 'a:x', "\\x00"; put 's', 'r2', 'a1:', 'y'; put 's', 'r3', 'a:x', 'z'; put 's', 's', 'a:x', 'z'
describe 's'; exists 's'; exists 'none'; list
scan 's', {VERSIONS => 3, TIMERANGE => [2, 4]}
scan 's', {ROWPREFIXFILTER => 'r', REVERSED => true}
scan 's', {STARTROW => 'r3', STOPROW => 'r1', REVERSED => true, COLUMNS => 'a'}
scan 's', {FILTER => "ValueFilter(=, 'binary:z')", LIMIT => 1}
get 's', 'r1', {TIMESTAMP => 2}
incr 's', 'n', 'a:n', 5; append 's', 'r3', 'a:x', '!'
delete 's', 'r1', 'a1:x', 1; delete 's', 'r2', 'a:x'; deleteall 's', 's'
scan 's', {VERSIONS => 3}
truncate 's'; count 's'; disable 's'; is_disabled 's'; drop 's'; list
"""


class Client(Served):
    def test_the_shell_prints_the_same_for_a_gateway(self):
        expected = Home(self).shell(COMMANDS)
        self.assertIn("value=three", expected)
        self.assertEqual(self.home.client().shell(COMMANDS), expected)
        framed = {"hbase.regionserver.thrift.framed": "true", "hbase.regionserver.thrift.compact": "true"}
        self.assertEqual(self.home.client(**framed).shell(COMMANDS), expected)
        self.home.serve("-Dhbase.regionserver.thrift.http=true")
        self.assertEqual(self.home.client(**{"hbase.regionserver.thrift.http": "true"}).shell(COMMANDS), expected)

    def test_hive_keeps_its_rows_at_the_gateway(self):
        client = self.home.client()
        rows = "select pos, pos * 2 v from (select posexplode(split(space(999), ' '))) s"
        client.hive(f"create table t {mapped(':key#b,f:v', 'far')} as {rows}")
        self.assertIn("row key", client.hive("insert into t values (-1, 1), (null, 1)", fails=True))
        client.hive("insert into t values (3, -1)")
        client.hive(f"create external table u (pos int, w int) {mapped(':key#b,f:w', 'far')}")
        self.assertEqual(client.hive("select count(*) from u; select count(*) from u where w is null"), "1000\n0\n")
        self.assertEqual(self.connect().table("far").row(struct.pack(">i", 3)), {b"f:v": b"-1"})
        queries = "select count(*), sum(v) from t; select v from t where pos in (3, 4); select v from t where pos > 998"
        self.assertEqual(client.hive(queries), "1000\t998993\n-1\n8\n1998\n")
        self.assertFalse((client.path / "fs/hbase").exists())
        client.hive("drop table t")
        self.assertEqual(self.connect().tables(), [])

    def test_a_table_drops_nothing_in_a_store_where_it_was_not_created(self):
        self.table()
        client = self.home.client()
        client.hive(f"set skep.hbase.gateway=; create table t (k int, v int) {mapped('f:v', 't')}")
        client.hive("drop table t")
        self.assertEqual(self.connect().tables(), [b"t"])


class Kills(unittest.TestCase):
    def test_a_killed_insert_leaves_all_of_it_or_none(self):
        home, rows = Home(self), 20_000
        home.hive(
            f"create table cells (k string, v int) {mapped('f:v', 'cells')};"
            "create table files (k string) partitioned by (round int)"
        )

        def start(number):
            source = f"from (select posexplode(split(space({rows - 1}), ' '))) s"
            inserts = f"insert into cells select concat({number}, '-', pos), 1"
            inserts += f" insert into files partition (round = {number}) select pos"
            return subprocess.Popen([SKEP, "hive", "-S", "-e", f"{source} {inserts}"], env=home.env)

        self.assertEqual(start(0).wait(), 0)
        for number in range(1, 13):
            insert = start(number)
            # Most kills come just after the commit has written its journal, and the others while rows are staged.
            sign = (lambda: any((home.path / "work").iterdir())) if number < 4 else (home.path / "log/pending").exists
            while insert.poll() is None and not sign():
                pass
            time.sleep(max(number - 5, 0) ** 2 / 1000)
            insert.kill()
            insert.wait()
            counts = f"select count(*) from cells where k like '{number}-%'; select count(*) from files where round = {number}"
            self.assertIn(home.hive(counts), ["0\n0\n", f"{rows}\n{rows}\n"])
        self.assertEqual(home.hive("select count(*) from cells where k like '0-%'"), f"{rows}\n")


if __name__ == "__main__":
    unittest.main()
