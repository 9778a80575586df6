"""One suite for both catalogs, and a metastore beside its other users."""

import os
import subprocess

import pytest
from conftest import Skep, on, relay

# Statements, and what they print. They run in turn, in one database.
SUITE = [
    (
        "create table t (n int comment 'a number', r struct<`from`:string,k:array<decimal(5,2)>>) comment 'all' "
        "partitioned by (day string, hour int) row format delimited fields terminated by '|' tblproperties ('a'='b'); "
        "show tblproperties t('a'); show columns in t",
        "b n r day hour",
    ),
    (
        "insert into t partition (day, hour) select 1, named_struct('from', '', 'k', array(cast(1 as decimal(5,2)))), d, 7 "
        "from (select explode(array('a', 'ab', 'x/y=%.', null)) d) v; show partitions t",
        "day=__HIVE_DEFAULT_PARTITION__/hour=7 day=a/hour=7 day=ab/hour=7 day=x%2Fy%3D%25./hour=7",
    ),
    ("select day from t where day = 'a'; select n from t where day = 'x/y=%.'; select count(*) from t where day = 'z'", "a 1 0"),
    ("alter table t partition (day='a', hour=7) rename to partition (day='b', hour=8); select hour from t where day = 'b'", "8"),
    (
        "alter table t drop partition (day > 'b'); alter table t add columns (s string) cascade; select count(*), count(s) from t",
        "3 0",
    ),
    ("alter table t set tblproperties ('a'='c'); alter table t rename to u; show tables; show tblproperties u('a')", "u c"),
    ("create view v (total) as with c as (select n from u) select sum(n) from c; select total from v", "3"),
    ("analyze table u partition (day, hour) compute statistics; truncate table u partition (day='b'); select * from v", "2"),
    (
        "create external table e like u location '/{database}/e'; dfs -mkdir -p /{database}/e/day=1/hour=2; "
        "msck repair table e; show partitions e",
        "day=1/hour=2",
    ),
    ("drop table e; dfs -ls -C /{database}/e", "/{database}/e/day=1"),
    (
        "create table b (n int) clustered by (n) sorted by (n desc) into 2 buckets; insert into b values (1), "
        "(2); select sum(n) from b",
        "3",
    ),
    ("create temporary table u (n int); select count(*) from u; drop table u; select count(*) from u", "0 2"),
    ("alter database {database} set dbproperties ('k'='v'); drop view v; drop table u; show tables", "b"),
    ("drop database {database} cascade; show databases like '{database}'", ""),
]


@on("local", "hadoop")
def test_the_suite(skep):
    for statements, printed in SUITE:
        assert (
            skep.hive(statements.replace("{database}", skep.database)).split() == printed.replace("{database}", skep.database).split()
        ), statements


def reference(skep, program, script):
    variables = {"REFERENCE_FS": skep.settings["fs.defaultFS"], "REFERENCE_METASTORE": skep.settings["hive.metastore.uris"]}
    variables |= {"REFERENCE_STATE": str(skep.folder / "reference"), "TZ": "UTC"}
    command = [os.environ["REFERENCE"], program, "-S", "-e", f"use {skep.database}; {script};"]
    done = subprocess.run(command, cwd=skep.folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@on("hadoop")
def test_hive_and_spark_share_tables_with_skep(skep):
    row = "1, 'x', cast(1.5 as decimal(4,1)), timestamp '2024-03-05 01:02:03', array(map('k', 2))"
    columns, formats = "n int, s string, d decimal(4,1), t timestamp, a array<map<string,int>>", ["textfile", "orc", "parquet"]
    skep.hive(
        "".join(
            f"create table our_{it} ({columns}) partitioned by (p int) stored as {it}; insert into our_{it} "
            f"partition (p=2) select {row};"
            for it in formats
        )
    )
    skep.hive(
        "create view our_view (m) as select n + 1 as next from our_orc; create table our_buckets (n int) "
        "clustered by (n) into 3 buckets;"
        "insert into our_buckets values (1), (2), (3), (4), (5)"
    )
    ours, printed = "".join(f"select * from our_{it};" for it in formats), '1\tx\t1.5\t2024-03-05 01:02:03\t[{"k":2}]\t2\n' * 3
    view = f"use default; select m from {skep.database}.our_view; use {skep.database};"
    made = """create table counted (n int); insert into counted values (1), (2);
        create table days (n int) partitioned by (day int) stored as orc; insert into days partition (day=1) values (3);
        create view their_view as select c.n, count(*) as k from counted c group by c.n;
        create table acid (n int) clustered by (n) into 2 buckets stored as orc tblproperties ('transactional'='true');
        create function shout as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
        select n from our_buckets tablesample (bucket 2 out of 3) order by n"""
    assert reference(skep, "hive", ours + view + made) == printed + "2\n1\n4\n"
    assert skep.hive("select * from their_view; select * from days; select count(*) from acid") == "1\t1\n2\t1\n3\t1\n0\n"
    assert f"{skep.database}.shout" in skep.hive("show functions")
    for statement in ["insert into acid values (1)", "drop table acid", "create table k (n int not null)"]:
        assert "not implemented" in skep.hive(statement, status=1)

    # Hive had counted both, and would answer from that.
    skep.hive("insert into counted values (5); insert into days partition (day=1) values (4)")
    counts = "set hive.compute.query.using.stats=true; select count(*) from counted; select count(*) from days"
    assert reference(skep, "hive", counts) == "3\n2\n"

    made = "create table sparks using parquet as select 7 n; create table own using json as select 8 n"
    assert reference(skep, "spark-sql", ours + view + made) == printed + "2\n"
    assert skep.hive("insert into sparks values (1); select sum(n) from sparks") == "8\n"
    assert "Spark's own json format" in skep.hive("select * from own", status=1)


@on("hadoop")
def test_a_refusal_of_the_metastore_takes_the_files_back(skep):
    skep.hive("create table t (n int) partitioned by (day int); insert into t partition (day=1) values (1)")
    address, cuts = skep.settings["hive.metastore.uris"].removeprefix("thrift://"), [b"add_partitions"]
    with relay(address, lambda data: not (cuts and cuts[0] in data and cuts.pop())) as relayed:
        script = "insert overwrite table t partition (day) values (2, 1), (3, 2)"
        assert "metastore" in skep.hive(script, status=1, **{"hive.metastore.uris": f"thrift://{relayed}"})
    assert skep.hive("select * from t") == "1\t1\n"


@on("hadoop")
def test_the_metastore_is_contacted_only_by_consent(skep, nowhere):
    uris = {"hive.metastore.uris": f"thrift://{nowhere}"}
    assert skep.run("hive", "-S", "-e", "show databases", **uris, **{"skep.remote": "false"}) == "default\n"
    assert "not contacted" in skep.err
    assert f"cannot reach the metastore: `{nowhere}'" in skep.hive("show tables", status=1, **uris)
    assert "Kerberos" in skep.hive("show tables", status=1, **{"hive.metastore.sasl.enabled": "true"})
    assert skep.hive("show tables", **{"hive.metastore.uris": f"thrift://{nowhere},{skep.settings['hive.metastore.uris']}"}) == ""
    assert "local warehouse" in skep.hive("create table t (n int) location '/x'", status=1, **{"fs.defaultFS": ""})


@on("hadoop")
@pytest.mark.parametrize("data", [[], ["--data"]])
def test_an_import_goes_on_where_it_stopped(skep, data, tmp_path):
    skep.hive(
        "create table days (n int) partitioned by (day int) stored as orc; insert into days partition (day) values (1, 1), (2, 2);"
        "create table plain as select 5 n; create table taken (n int); create view total as select sum(n) from days"
    )
    (tmp_path / "other").mkdir()
    here, name = Skep(tmp_path / "other", {}), skep.database
    here.database = name
    here.with_database().hive("create table taken (s string)")
    command = ["catalog", "import", "--from", skep.settings["hive.metastore.uris"], *data]
    assert here.run(*command, f"{name}.d*") == f"{name}.days\timported\ttable with 2 partitions\n"
    skep.hive("insert into days partition (day=3) values (4)")
    here.run(*command, name, status=1)
    assert [line.split("\t")[1] for line in here.out.splitlines()] == ["imported", "imported", "left out", "imported"]
    assert here.run(*command, f"{name}.plain") == f"{name}.plain\tpresent\ttable\n"
    if not data:
        assert "still the metastore's" in here.hive("insert into plain values (1)", status=1, **{"skep.remote": "true"})
    # A copy needs no cluster. Without one, the files are not this home's to remove.
    assert here.hive("select * from total; select * from plain; drop table days", **{"skep.remote": str(not data)}) == "7\n5\n"
    assert skep.hive("select * from total") == "7\n"
