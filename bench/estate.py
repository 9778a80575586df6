"""Time the pipelines' statements on HDFS beside Spark SQL, or on one worker beside two. scripts/bench runs it."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from jobs import HIVE_SETUP, JOBS
from pipelines import comparable

# Each input is read so many times over by the workers.
COPIES = 4


class Skep:
    def __init__(self, binary: str, scratch: Path) -> None:
        self.binary, self.scratch = binary, scratch
        self.variables = os.environ | {"SKEP_HOME": str(scratch / "home")}

    def run(self, *words: str) -> str:
        return subprocess.run([self.binary, *words], env=self.variables, text=True, stdout=subprocess.PIPE, check=True).stdout

    def hive(self, script: str) -> str:
        return self.run("hive", "-S", "--hiveconf", "skep.hive.version=3.1", "-e", script)

    def seconds(self, script: str) -> float:
        start = time.perf_counter()
        self.hive(script)
        return time.perf_counter() - start

    def node(self, stack: ExitStack, core: int | None, *words: str) -> str:
        """Starts a scheduler or a worker, and gives its address."""
        command = [*([] if core is None else ["taskset", "-c", str(core)]), self.binary, "cluster", *words, "--port", "0"]
        process = stack.enter_context(subprocess.Popen(command, env=self.variables, text=True, stderr=subprocess.PIPE))
        stack.callback(process.terminate)
        assert process.stderr
        return process.stderr.readline().split()[-1]


def report(heading: str, rows: dict[str, tuple[float, float]]) -> None:
    print(heading)
    for name, (slower, faster) in rows.items():
        print(f"{name:16}{slower:12.3f}{faster:12.3f}{slower / faster:10.2f}x")
    ratios = [slower / faster for slower, faster in rows.values()]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")


def beside_spark(skep: Skep, data: Path) -> None:
    """Spark runs all in one session, and its own time for each statement counts, so its start does not."""
    skep.run("hdfs", "dfs", "-put", str(data), "/data")
    skep.hive(HIVE_SETUP.replace("file://{data}", "/data"))
    ours, answers = {}, []
    for name, job in JOBS.items():
        answers.append(skep.hive(f"{job.timed.hive}; {job.check.hive if job.check else ''}"))
        ours[name] = statistics.median(skep.seconds(job.timed.hive) for _ in range(3))
    statements = [("", "select count(distinct title) from film")]
    for name, job in JOBS.items():
        statements += [(name, job.timed.hive), *([("", job.check.hive)] if job.check else [])]
    site = (Path(os.environ["HIVE_CONF_DIR"]) / "hive-site.xml").read_text()
    variables = os.environ | {
        "REFERENCE_FS": re.findall(r"hdfs://[\d.:]+", site)[0],
        "REFERENCE_METASTORE": re.findall(r"thrift://[\d.:]+", site)[0],
        "REFERENCE_STATE": str(skep.scratch / "spark"),
        "REFERENCE_JAVA_OPTS": "-XX:TieredStopAtLevel=4",
    }
    command = [os.environ["REFERENCE"], "spark-sql", "-e", ";".join(text for _, text in statements)]
    done = subprocess.run(command, cwd=skep.scratch, env=variables, text=True, capture_output=True, check=True)
    rows = [comparable(line.split("\t") for line in lines) for lines in (done.stdout.splitlines()[1:], "".join(answers).splitlines())]
    if rows[0] != rows[1]:
        print("the answers differ:", [pair for pair in zip(*rows, strict=False) if pair[0] != pair[1]], file=sys.stderr)
    times = zip(statements, re.findall(r"Time taken: ([\d.]+)", done.stderr), strict=True)
    report(f"{'seconds':16}{'spark':>12}{'skep':>12}", {name: (float(it), ours[name]) for (name, _), it in times if name})


def two_workers(skep: Skep, data: Path) -> None:
    """Each worker is held to one core. The two clusters take turns."""
    for file in data.glob("*/*"):
        (folder := skep.scratch / "data" / file.parent.name).mkdir(parents=True, exist_ok=True)
        for copy in range(COPIES):
            (folder / f"{copy}-{file.name}").symlink_to(file)
    skep.hive(HIVE_SETUP.replace("{data}", str(skep.scratch / "data")))
    with ExitStack() as stack:
        one, two = (skep.node(stack, None, "scheduler") for _ in range(2))
        for scheduler, core in [(one, 0), (two, 0), (two, 1)]:
            skep.node(stack, core, "worker", "--scheduler", scheduler, "--cores", "1")
        rows = {}
        for name, job in ((name, job) for name, job in JOBS.items() if not job.check and not job.after):
            scripts = [f"set skep.cluster={scheduler}; {job.timed.hive}" for scheduler in (one, two)]
            if skep.hive(scripts[1]) != skep.hive(job.timed.hive):
                sys.exit(f"{name}: the answers differ")
            slower, faster = zip(*([skep.seconds(script) for script in scripts] for _ in range(3)), strict=True)
            rows[name] = (statistics.median(slower), statistics.median(faster))
    report(f"{'seconds':16}{'1 worker':>12}{'2 workers':>12}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["hdfs", "cluster"])
    parser.add_argument("--skep", required=True)
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (beside_spark if args.suite == "hdfs" else two_workers)(Skep(args.skep, Path(scratch)), args.data.resolve())


if __name__ == "__main__":
    main()
