"""Runs the commands that the READMEs and the manual show, each page in a new home folder. scripts/test-docs runs it.

A block that shows its output after `$ ` must print that, apart from its numbers. Any other must succeed.
"""

import os
import re
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

SKEP, PROJECT = os.environ["SKEP"], Path(__file__).parents[3]
PAGES = [*PROJECT.glob("README*.md"), *PROJECT.glob("docs/*.md"), PROJECT / "examples/README.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```|(?<=\n\n)((?:    [^\n]*\n)+)", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"\$ |hive> |PATH=|(skep|hive|hiveserver2|beeline|hdfs|hadoop|hbase|sqoop|flume-ng|openssl) ")
# These build skep, time it, or need a server that is not skep's.
ELSEWHERE = re.compile(r"^(cargo |scripts/(test|bench)\b|.*skep-trial |sqoop .*://db/|skep catalog )(.*\\\n)*.*\n", re.MULTILINE)

# A server goes on in the background once it has said where it is. It ends with its block.
PRELUDE = r"""
set -eo pipefail
trap 'hbase-daemon.sh stop thrift; for job in $(jobs -p); do kill $job 2>/dev/null || true; done; wait' EXIT
serve() {
  : > ~/log; "$@" > ~/log 2>&1 &
  until grep -q 127.0.0.1 ~/log; do kill -0 $! || { cat ~/log; return 1; }; sleep 0.02; done
  grep 127.0.0.1 ~/log
}
hiveserver2() { serve "$SKEP" hiveserver2 "$@"; }
skep() { if [[ $1 == @(web|cluster) ]]; then serve "$SKEP" "$@"; else "$SKEP" "$@" <<< a-password; fi; }
"""

NIGHTLY = """printf '#!/bin/sh\\nhive -e "select 1"\\n' > nightly.sh; chmod +x nightly.sh"""
# What a block takes for granted, by some words of it.
GIVEN = {
    "skep check nightly.sh": NIGHTLY,
    "0 2 * * *": f"mkdir srv srv/jobs; cd srv/jobs; {NIGHTLY}; cd ~",
    "-f nightly.hql": "echo 'select 1' > nightly.hql",
    "from raw_visits": """hive -e 'create table raw_visits (visitor string, url string, details string, seen timestamp, day string);
        create table visits (visitor string, item string, device string) partitioned by (day string, hour int)'""",
    "set skep.cluster=": "hive -e 'create table visits as select 1'",
    "--outputformat=csv2": "hive -e 'create table visits as select 1'; hiveserver2",
    "skep infer sales.csv": r"printf 'order_id,zip,day\n1,01234,2024-03-05\n2,98765,2024-03-06\n' > sales.csv",
    "from films": "hive -e 'create table if not exists films (title string, votes int)'",
    "ImportTsv -D": "echo \"create 'people', 'f'\" | hbase shell -n; hdfs dfs -mkdir /data; "
    "echo 1,Ada,36 | hdfs dfs -put - /data/people",
    "Total.java": """echo 'public class Total extends org.apache.hadoop.hive.ql.exec.UDF {
        public int evaluate(int a, int b) { return a + b; } }' > Total.java""",
    "skep restore sales.orders": """hive -e 'create database sales; create table sales.orders as select 1; create table t as select 1;
        drop table t; drop table sales.orders'; ID=$(skep restore | awk '/default.t/ { print $1 }')""",
    "cp -a": "mkdir backup",
    "skep history --since 12h --script nightly": r"""hive -e "create table raw as select 'a' word union all select 'b'"
        printf '%s\n' '' '' '' "create table kept as select * from raw where word != '\${skip}';" \
            '' '' 'select nothing from kept;' > nightly.hql
        SKEP_JOB=nightly.sh hive -d skip=c -f nightly.hql || true""",
    "skep check jobs": r"""mkdir jobs; echo 'create table orders (total int, day string);' > jobs/tables.sql
        printf '%s\n' '' 'select total from orders sort by total;' '' 'select totl from orders;' \
            '' '' '' 'grant all on orders to user ann;' > jobs/report.sql
        printf '%s\n' '' "hive -e \"select 1 from orders where day = '\$day'\"" > jobs/nightly.sh""",
}


def blocks(page):
    """The script of each block that has commands, and the output that it shows, if any."""
    for language, fenced, indented in BLOCK.findall(page.read_text()):
        text = textwrap.dedent(indented)
        if language == "sql" or text.startswith("hive> "):
            yield f"hive -f /dev/stdin <<'END'\n{fenced or text[6:].split(';')[0]}\nEND\n", None
        elif text.startswith("$ "):
            yield tuple(text[2:].split("\n", 1))
        elif script := ELSEWHERE.sub("", fenced if language == "sh" else text if COMMAND.match(text) else "").strip():
            yield script, None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def outline(text):
    return re.sub(r"\d+", "0", re.sub(r"token=.*", "", text)).split()


@pytest.mark.parametrize("page", [it for it in sorted(PAGES) if any(blocks(it))], ids=lambda page: str(page.relative_to(PROJECT)))
def test_the_commands_of_a_page_work(page, tmp_path):
    ports = {name: free_port() for name in ["hive.server2.thrift.port", "hbase.regionserver.thrift.port", "skep.web.port"]}
    hive_port, hbase_port, _ = ports.values()
    # The examples' places and names are not this machine's.
    own = {
        r"bigdata-03": "localhost",
        r"\b50050\b": str(free_port()),
        r":10000": f":{hive_port}",
        r"Connection\('127.0.0.1'": rf"\g<0>, {hbase_port}",
        r"/(backup|srv)/": rf"{tmp_path}/\1/",
        r"/opt/skep/": f"{tmp_path}/",
        r"3f9c01b2": "$ID",
        r"(?m)^\d+ \d+ \* \* \* ": "",
    }
    subprocess.run([SKEP, "shims", tmp_path], check=True)
    (tmp_path / "bin/skep").symlink_to(SKEP)
    for name in ["scripts", "examples", "bench"]:
        (tmp_path / name).symlink_to(PROJECT / name)
    (tmp_path / "conf").mkdir()
    properties = "".join(f"<property><name>{name}</name><value>{port}</value></property>" for name, port in ports.items())
    (tmp_path / "conf/hive-site.xml").write_text(f"<configuration>{properties}</configuration>")
    environment = {
        "PATH": f"{tmp_path}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "HIVE_CONF_DIR": f"{tmp_path}/conf",
        "SKEP_HOME": f"{tmp_path}/home",
        "SKEP": SKEP,
        "USER": "ada",
    }
    for script, shown in blocks(page):
        given = "\n".join(commands for words, commands in GIVEN.items() if words in script) or ":"
        for pattern, replacement in own.items():
            script = re.sub(pattern, replacement, script)
        whole = f"{PRELUDE}{{ {given}\n}} >&2\n{script}{' 2>&1' if shown else ''}"
        done = subprocess.run(["bash", "-c", whole], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        if shown:
            assert outline(done.stdout) == outline(shown), f"{script}\n{done.stdout}{done.stderr}"
        else:
            assert done.returncode == 0 and "ERROR" not in done.stdout, f"{script}\n{done.stdout}{done.stderr}"
