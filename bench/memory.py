"""Time work that is far larger than `skep.memory.limit`, and report its peak memory.

`spill` runs each kind of operator over ten times its limit, and again with no limit. `weekly` loads a year of zipped weekly
dumps as text partitions, rewrites them to ORC and groups them by user, within 2 GB. It needs 35 GB of disk.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import generate

LIMIT_MB = 256
ROW = "concat(md5(string(n)), md5(string(-n)))"
SPILLS = {
    "sort": "insert overwrite table sorted select * from t order by k",
    "groups": "select count(*), sum(m) from (select k, min(n) m from t group by k) g",
    "distinct counts": "select count(distinct k), count(distinct n) from t",
    "join": "select count(*), sum(a.n + b.n) from t a join t b on a.k = b.k",
    "skewed join": "select count(*), max(a.k), max(b.k) from t a join t b on if(a.n % 2 = 0, 0, a.n) = b.n",
    "ranks": "select sum(r), max(k) from (select k, rank() over (partition by n % 2 order by k) r from t) w",
    "share of the whole": "select max(s), max(k) from (select k, n / sum(n) over () s from t) w",
    "window, distance": "select sum(s), max(k) from (select k, sum(n) over (order by n range 5000000 preceding) s from t) w",
    "window, distinct": "select sum(c), max(k) from (select k, count(distinct k) over (partition by n % 2) c from t) w",
    "window, deviation": "select bigint(max(s)), max(k) from (select k, stddev(n) over () s from t) w",
    "5,000 partitions": "insert overwrite table days partition (day) select n, k, n % 5000 from t",
}
WEEKS, KINDS_OF_WEEK, ROWS_IN_WEEK, USERS = 52, 4, 4_231_000, 14_000_000


def hive(skep: str, home: Path, limit_mb: int, sql: str) -> tuple[str, float, int]:
    """What it prints, its seconds and its peak resident megabytes."""
    line, start = [skep, "hive", "-S", "--hiveconf", f"skep.memory.limit={limit_mb}MB", "-e", sql], time.perf_counter()
    process = subprocess.Popen(line, env=os.environ | {"SKEP_HOME": str(home)}, stdout=subprocess.PIPE, text=True)
    printed = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this failed: {sql}")
    return printed.strip(), time.perf_counter() - start, usage.ru_maxrss // 1024


def spill(skep: str, home: Path) -> None:
    thousands = 10 * (LIMIT_MB << 20) // 74_000
    numbers = f"select a * 1000 + b n from (select posexplode(split(space({thousands}), ' ')) as (a, x)) s"
    numbers += " lateral view posexplode(split(space(999), ' ')) v as b, y"
    tables = "create table sorted like t; create table days (n bigint, k string) partitioned by (day int) stored as orc"
    hive(skep, home, 0, f"create table t as select bigint(n) n, {ROW} k from ({numbers}) n; {tables}")
    settings = "set skep.trash.time=0; set hive.exec.max.dynamic.partitions=5000; set hive.exec.max.dynamic.partitions.pernode=5000"
    print(f"{'':20}{'no limit':>10}{'MB':>7}{f'{LIMIT_MB} MB':>10}{'MB':>7}{'slower':>8}")
    for name, sql in SPILLS.items():
        (expected, free, most), (found, seconds, peak) = (hive(skep, home, mb, f"{settings}; {sql}") for mb in (0, LIMIT_MB))
        if found != expected:
            sys.exit(f"the answers differ: {expected} and {found} for {sql}")
        print(f"{name:20}{free:9.1f}s{most:7}{seconds:9.1f}s{peak:7}{seconds / free:8.1f}", flush=True)


def write_week(path: Path, number: int) -> None:
    """The generator's rows, over and over, with ids of their own."""
    rng = random.Random(number)
    sample = [line.split(",", 3) for line in itertools.islice(generate.weekly(rng, number, 10**9), 1, 200_001)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("week.csv", "w", force_zip64=True) as out:
            out.write(f"{generate.WEEKLY_HEADER}\n".encode())
            for start in range(0, ROWS_IN_WEEK, len(sample)):
                rows = sample[: ROWS_IN_WEEK - start]
                out.write("".join(f"m{rng.getrandbits(44):011x},{r[1]},u{rng.randrange(USERS):09X},{r[3]}\n" for r in rows).encode())


def weekly(skep: str, home: Path) -> None:
    dumps = [home.with_name(f"week{number}.zip") for number in range(KINDS_OF_WEEK)]
    for number, dump in enumerate(dumps):
        write_week(dump, number)
    columns = f"({generate.WEEKLY_HEADER.replace(',', ' string, ')} string) partitioned by (week int)"
    loads = (
        f"load data local inpath '{dumps[week % len(dumps)]}' into table origin partition (week = {week})" for week in range(WEEKS)
    )
    steps = {
        "load": f"create table origin {columns} row format delimited fields terminated by ','; {';'.join(loads)}",
        "rewrite to ORC": f"create table product {columns} stored as orc; "
        "insert overwrite table product partition (week) select * from origin where mid != 'mid'",
        "group by user": "select count(*), sum(posts), max(latest) from "
        "(select uid, count(*) posts, max(created_at) latest from product group by uid) users",
    }
    for name, sql in steps.items():
        printed, seconds, peak = hive(skep, home, 2048, sql)
        print(f"{name:20}{seconds:9.1f}s{peak:7} MB  {printed}", flush=True)
    if int(printed.split()[1]) != WEEKS * ROWS_IN_WEEK:
        sys.exit("rows were lost")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["spill", "weekly"])
    parser.add_argument("--skep", required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"spill": spill, "weekly": weekly}[args.job](args.skep, Path(folder) / "home")
