"""Cuts the power at the steps of each kind of write, and sometimes again during the recovery. Afterwards the warehouse shows
what it did before the write or what it did after, and only the latter once the command has ended.

SEED and CUTS choose the cuts.
"""

import os
import re
import subprocess
from random import Random

import databases
import pytest
from disk import Image, record, survivors

SEED, CUTS = int(os.environ.get("SEED", 1)), int(os.environ.get("CUTS", 24))

PREPARE = r"""
printf '7\n8\n' > more.txt
hive -S -e "create table t (n int) partitioned by (p int); insert into t values (1, 1), (2, 2); create table gone as select 3;
  drop table gone; create table o (n int) location 'file://$PWD/outside'; insert into o values (4);
  dfs -mkdir /in; dfs -put more.txt /in"
"""
TABLES = r"""
hive -S --hiveconf hive.cli.errors.ignore=true -e 'show tables; select * from t; select * from o; select * from made;
  dfs -cat /in/*' 2>&1 | sed '/^ \|^[0-9] |/d'
skep restore | cut -f4
"""
HIVE = {
    "insert": "insert into t values (5, 2), (6, 3)",
    "overwrite": "insert overwrite table t partition (p) select n + 10, p from t",
    "overwrite_outside": "insert overwrite table o select n from t order by n",
    "hundred_partitions": "insert into t select pos, pos from (select posexplode(split(space(99), ' '))) x",
    "create_as": "create table made stored as orc as select n from t order by n",
    "load": "load data inpath '/in/more.txt' into table t partition (p = 9)",
    "rename": "alter table t rename to made",
    "drop": "drop table t",
}

CELLS = r"""
echo "create 'h', 'f'; put 'h', 'a', 'f:v', '1'" | hbase shell -n
hive -S -e "create external table h (k string, v int) stored by 'org.apache.hadoop.hive.hbase.HBaseStorageHandler'
  with serdeproperties ('hbase.columns.mapping' = ':key,f:v')"
"""
HBASE = {
    "put": "echo \"put 'h', 'b', 'f:v', '2'\" | hbase shell -n",
    "insert": "hive -S -e \"insert into h values ('a', 3), ('c', 4)\"",
    "truncate": "echo \"truncate 'h'\" | hbase shell -n",
}

SPOOL = r"""
mkdir spool; seq 1 40 > spool/a; seq 41 60 > spool/b; hdfs dfs -mkdir /logs
printf 'a.%s\n' sources=r channels=c sinks=k channels.c.type=memory sources.r.{type=spooldir,spoolDir=spool,channels=c} \
  sinks.k.{type=hdfs,channel=c} sinks.k.hdfs.{path=/logs,fileType=DataStream,rollCount=25,rollInterval=1} > agent.conf
"""
DRAIN = r"""
rm -f ../log; flume-ng agent -f agent.conf -n a 2> ../log &
until grep -qs 'has started' ../log && ! ls spool | grep -qv COMPLETED; do kill -0 $! || break; sleep 0.01; done
kill $!; wait $!
"""

# The database is outside the simulation, and an import only reads it.
ROWS = r"""
hive -S -e "create table t (n int) partitioned by (p int); insert into t values (1, 1)"
sqoop import $LOGIN --table numbers --where 'n < 3' --target-dir /in -m 1
sqoop job --create next -- import $LOGIN --table numbers --target-dir /in --incremental append --check-column n --last-value 2
"""
IMPORTED = r"""
hive -S --hiveconf hive.cli.errors.ignore=true -e 'select * from t; select * from made; dfs -cat /in/*' 2>&1 | sed '/^ \|^[0-9] |/d'
sqoop job --show next | grep last.value
"""
SQOOP = {
    "replace": "import $LOGIN --table numbers --target-dir /in --delete-target-dir -m 2",
    "job": "job --exec next",
    "merge": "import $LOGIN --table numbers --target-dir /in --incremental append --check-column n --last-value 1 --merge-key n",
    "partition": "import $LOGIN --table numbers --hive-import --hive-table t --hive-partition-key p --hive-partition-value 2 -m 2",
    "create": "import $LOGIN --table numbers --hcatalog-table made --create-hcatalog-table",
}

# What prepares the warehouse, the write, and what shows the state.
WRITES = {
    # However far the agent came, the next one delivers each line once.
    "flume": (SPOOL, DRAIN, DRAIN + "hdfs dfs -cat '/logs/*' | sort -n"),
    "first_use": ("", "hive -S -e 'create table made as select 1'", TABLES),
    **{name: (PREPARE, f'hive -S -e "{statement}"', TABLES) for name, statement in HIVE.items()},
    "put": (PREPARE, "hdfs dfs -put more.txt /in/other.txt", TABLES),
    "append": (PREPARE, "hdfs dfs -appendToFile more.txt /in/more.txt", TABLES),
    "move": (PREPARE, "hdfs dfs -mv /in/more.txt /user/hive/warehouse/t/p=1", TABLES),
    "remove": (PREPARE, "hdfs dfs -rm -r /in /user/hive/warehouse/t/p=2", TABLES),
    "restore": (PREPARE, "skep restore gone", TABLES),
    **{f"hbase_{name}": (CELLS, command, "hive -S -e 'select * from h'") for name, command in HBASE.items()},
    **{f"sqoop_{name}": (ROWS, f"sqoop {command}", IMPORTED) for name, command in SQOOP.items()},
}


@pytest.fixture(scope="session")
def login():
    with databases.postgres("-F") as database:
        database.sql("create table numbers (n int primary key); insert into numbers select generate_series(1, 6)")
        database.sql("grant select on numbers to etl")
        (database.folder / "password").write_text(databases.PASSWORD)
        yield f"--connect {database.url} --username etl --password-file file://{database.folder}/password"


@pytest.fixture
def trial(name, tmp_path, request):
    return Trial(tmp_path, name, request.getfixturevalue("login") if name.startswith("sqoop") else "")


class Trial:
    def __init__(self, folder, name, login):
        prepare, write, self.look = WRITES[name]
        subprocess.run([os.environ["SKEP"], "shims", folder], check=True, capture_output=True)
        self.root, self.random = folder / "disk", Random(f"{SEED} {name}")
        path = f"{folder}/bin:{os.path.dirname(os.environ['SKEP'])}:{os.environ['PATH']}"
        self.environment = {"PATH": path, "SKEP_HOME": str(self.root / "home"), "USER": "ada", "LOGIN": login}
        self.root.mkdir()
        subprocess.run(["bash", "-ec", prepare], cwd=self.root, env=self.environment, check=True)
        Image.read(self.root).write(self.root)
        self.start, self.changes = record(write, self.root, self.environment)
        self.before, self.after = self.state(self.start), self.state(self.start.after(self.changes))
        assert self.before != self.after or self.after.split() == [str(line) for line in range(1, 61)]

    def state(self, image):
        image.write(self.root)
        command = ["bash", "-c", self.look]
        return subprocess.run(command, cwd=self.root, env=self.environment, capture_output=True, text=True, timeout=60).stdout

    def fault(self, changes, step, cuts_twice=False):
        """Says what is wrong after a cut that follows `step` of the changes, if anything is."""
        kept = survivors(changes[:step], self.random)
        image = self.start.after(kept)
        if cuts_twice:
            image.write(self.root)
            image, recovery = record(f"set +e; ({self.look}) > /dev/null; true", self.root, self.environment)
            image = image.after(survivors(recovery[: self.random.randrange(len(recovery) + 1)], self.random))
        if (found := self.state(image)) != self.after and (found != self.before or step == len(changes)):
            steps = "\n".join(f"{'kept' if it in kept else '' if it.kind == 'sync' else 'LOST':5}{it.said}" for it in changes[:step])
            return f"{steps}\nbefore:\n{self.before}\nafter:\n{self.after}\nfound:\n{found}"


@pytest.mark.parametrize("name", WRITES)
def test_a_write_is_whole_or_absent_after_a_power_cut(trial):
    end = len(trial.changes)
    for cut in range(CUTS):
        step = end if cut % 6 == 0 else trial.random.randrange(end)
        if fault := trial.fault(trial.changes, step, cuts_twice=cut % 5 == 0):
            pytest.fail(fault, pytrace=False)


@pytest.mark.parametrize(
    "name, synced",
    [
        ("insert", r"home/work/\w+/\d+"),
        ("insert", "home/fs/.*"),
        ("insert", "home/log/draft"),
        ("insert", "home/log"),
        ("insert", "home/catalog.db"),
        ("insert", "home/catalog.db-journal"),
        ("hundred_partitions", r".*syncfs.*"),
        ("hbase_put", r".*\.log"),
        ("sqoop_job", r"home/work/\w+/\d+"),
    ],
)
def test_the_simulation_notices_a_missing_sync(trial, synced):
    changes = [it for it in trial.changes if it.kind != "sync" or not re.fullmatch(rf"(\w+ )?{synced}", it.said)]
    assert len(changes) < len(trial.changes)
    assert any(trial.fault(changes, trial.random.randrange(len(changes)) + 1) for _ in range(600))
