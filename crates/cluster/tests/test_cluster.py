"""Statements on a scheduler and workers."""

import socket
from contextlib import ExitStack

import pytest
import servers
from conftest import Skep, on
from servers import LOOPBACK, until

MANY_TASKS = {"skep.cluster.task.size": "100000", "skep.cluster.width": "3"}
QUERIES = [
    "select n, name from numbers where n % 5000 = 0",
    "select day, count(*), count(distinct name), sort_array(collect_set(name))[3], percentile(n, 0.5) from numbers group by day",
    "select day, n % 2, sum(n) from numbers group by day, n % 2 with rollup",
    "select count(*), sum(b.n) from numbers a join numbers b on a.n = b.n + 1",
    "select count(*), count(a.n), count(b.n) from (select * from numbers where n < 9) a full join numbers b on a.n = 2 * b.n - 1",
    "select a.n, count(b.n) from (select * from numbers where n < 3) a left join numbers b on b.n < a.n group by a.n",
    "select count(*) from numbers where n not in (select day from numbers)",
    "select count(*) from numbers where n > (select avg(n) from numbers where day < (select max(day) from numbers))",
    "select * from (select n, rank() over (partition by day order by n desc) r, lag(n) over (order by n) from "
    "numbers) t where r < 3 order by n",
    "select day, count(*) from numbers group by day union all select n, n from numbers where n < 2 order by 1, 2",
    "select n from numbers order by name desc, n limit 5 offset 2",
    "select count(*), count(distinct r) from (select rand() r from numbers limit 3) a cross join numbers b",
    "select count(distinct current_timestamp()), max(twice(n)), max(current_database()) from numbers",
    "select sum(m) from (select transform(n) using 'cat' as (m bigint) from numbers) t",
    "select count(*) from numbers lateral view explode(split(name, ' ')) w as word where word = 'the'",
]


@on("cluster")
@pytest.mark.parametrize("limit", ["0", "8MB"])
def test_queries_give_the_rows_that_they_give_locally(skep, limit, cluster):
    skep.numbers(30_000)
    script = "create temporary macro twice(x bigint) x * 2;" + ";".join(QUERIES)
    with ExitStack() as stack:
        settings = MANY_TASKS
        if limit != "0":
            scheduler = stack.enter_context(servers.node(skep.folder, "scheduler"))
            options = ["--scheduler", scheduler.address, "--cores", "8", "--hiveconf", f"skep.memory.limit={limit}"]
            stack.enter_context(servers.node(skep.folder, "worker", *options))
            settings = settings | {"skep.cluster": scheduler.address}
        assert skep.hive(script, **settings) == skep.hive(script, **{"skep.cluster": ""})


@on("cluster", "cluster+hadoop", "cluster+bucket")
def test_workers_write_and_the_client_commits(skep):
    total = skep.numbers(30_000)
    skep.settings |= MANY_TASKS
    skep.hive("""create table days (n bigint) partitioned by (day int) stored as orc;
        create table buckets (n bigint) clustered by (n) into 3 buckets; create table copy stored as parquet as select * from numbers;
        from numbers insert into days partition (day) select n, day insert overwrite table buckets select n
        insert overwrite local directory 'out' select max(n)""")
    counted = "; ".join(f"select sum(n), count(distinct input__file__name) from {name}" for name in ["copy", "days", "buckets"])
    assert skep.hive(counted) == f"{total}\t7\n{total}\t49\n{total}\t3\n"
    assert (skep.folder / "out/000000_0").read_text() == "29999\n"
    assert "assert_true: the" in skep.hive(
        "insert overwrite table buckets select n from numbers where assert_true(n < 29000) is null", status=1
    )
    assert skep.hive("select sum(n) from buckets") == f"{total}\n"


@on("cluster")
def test_inserts_that_share_a_random_source_see_the_same_rows(skep):
    total = skep.numbers(30_000)
    halves = "insert into a select n where r < 0.5 insert into b select n where r >= 0.5"
    script = f"create table a (n bigint); create table b like a; from (select n, rand() r from numbers) s {halves}"
    skep.hive(script, **MANY_TASKS)
    assert skep.hive("select sum(n) from (select n from a union all select n from b) t") == f"{total}\n"


@on("cluster")
def test_the_flaws_that_workers_find_make_one_notice(skep):
    (skep.folder / "bad.txt").write_text("1\nx\n" * 20)
    skep.hive("create table t (n int); load data local inpath 'bad.txt' into table t")
    skep.hive("select sum(n) from t", **{"skep.cluster": ""})
    notice = skep.err
    assert "20 " in notice
    assert (skep.hive("select sum(n) from t", **{"skep.cluster.task.size": "16"}), skep.err) == ("20\n", notice)


@pytest.mark.parametrize("spread", ["", "distribute by rand()"])
def test_a_worker_that_is_killed_costs_only_time(tmp_path, spread):
    """The tasks that read wait in a program of theirs, until one worker has finished some and has been killed."""
    skep, gate = (
        Skep(tmp_path, MANY_TASKS | {"skep.cluster.least.input": "0", "mapreduce.input.fileinputformat.split.maxsize": "1"}),
        tmp_path / "gate",
    )
    total = skep.with_database().numbers(60_000)
    gate.mkdir()
    (tmp_path / "pass.sh").write_text(
        f"cd {gate}; touch $$; [ $(ls | wc -l) -lt 6 ] || until [ -e open ]; do touch waits.$$; sleep 0.02; done; cat"
    )
    with servers.node(tmp_path, "scheduler") as scheduler, ExitStack() as stack:
        workers = [
            stack.enter_context(servers.node(tmp_path, "worker", "--scheduler", scheduler.address, "--cores", "1")) for _ in range(2)
        ]
        rows = f"select transform(n) using 'sh {tmp_path}/pass.sh' as (n bigint) from numbers"
        script = f"create table t (n bigint); insert into t select n from ({rows}) passed {spread}"
        insert = skep.start(*skep.script(script), **{"skep.cluster": scheduler.address})
        until(lambda: len(list(gate.glob("waits.*"))) == 2 or insert.poll() is not None, "both workers to wait")
        workers[0].terminate() if spread else workers[0].kill()
        workers[0].wait()
        (gate / "open").touch()
        assert insert.communicate() == ("", "")
    assert skep.hive("select count(*), count(distinct n), sum(n) from t") == f"60000\t60000\t{total}\n"
    assert not list((skep.home / "work").iterdir())


@on("local")
def test_a_small_statement_needs_no_scheduler_and_a_large_one_names_it(skep, nowhere):
    skep.numbers(10)
    assert skep.hive("select count(*) from numbers", **{"skep.cluster": nowhere}) == "10\n"
    error = skep.hive("select count(*) from numbers", status=1, **{"skep.cluster": nowhere, "skep.cluster.least.input": "1"})
    assert f"cannot reach the scheduler at {nowhere}" in error


@on("local")
def test_only_the_secret_lets_anyone_in(skep):
    skep.numbers(30_000)
    secret, name = "0123456789abcdef" * 2, "skep.cluster.secret"
    for role in [["scheduler"], ["worker", "--scheduler", f"{LOOPBACK}:0"]]:
        assert name in skep.run("cluster", *role, "--bind", "0.0.0.0", status=1)
    assert "32 characters" in skep.run("cluster", "scheduler", status=1, **{name: "short"})
    given = ["--hiveconf", f"{name}={secret}"]
    with servers.node(skep.folder, "scheduler", *given) as scheduler, ExitStack() as stack:
        workers = [
            stack.enter_context(servers.node(skep.folder, "worker", "--scheduler", scheduler.address, *given)) for _ in range(2)
        ]
        skep.settings |= MANY_TASKS | {"skep.cluster": scheduler.address, "skep.cluster.least.input": "0"}
        query = "select count(distinct name) from numbers"
        assert skep.hive(query, **{name: secret}) == "1000\n"
        for other in ["", secret[::-1]]:
            assert name in skep.hive(query, status=1, **{name: other})
        with socket.create_connection(workers[0].address.split(":")) as plain:
            plain.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            assert plain.recv(1) in (b"", b"\x15")
