"""The prompt, through a pseudo-terminal and an emulator of its screen. scripts/test-terminal runs it."""

import fcntl
import os
import re
import subprocess
import time

import pexpect
import pyte
import pytest

SKEP = os.environ["SKEP"]
UP, LEFT, CTRL_C = "\x1b[A", "\x1b[D", "\x03"
ENDLESS = "select max(hash(a.n, b.n, c.n)) from many a cross join many b cross join many c"


class Terminal:
    def __init__(self, *args, columns=60, program=SKEP):
        self.screen = pyte.Screen(columns, 200)
        self.stream = pyte.ByteStream(self.screen)
        self.process = pexpect.spawn(program, list(args), dimensions=(200, columns))

    def lines(self):
        return [line.rstrip() for line in "\n".join(self.screen.display).rstrip().split("\n")]

    def read(self):
        try:
            self.stream.feed(self.process.read_nonblocking(1 << 16, 0.05))
        except pexpect.TIMEOUT:
            pass

    def wait(self, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, "\n".join(self.lines())):
            assert time.monotonic() < deadline, self.lines()
            self.read()
        return self.lines()

    def type(self, keys, pattern):
        self.process.send(keys)
        return self.wait(pattern)

    def run(self, text):
        """The lines between the statement and the next prompt."""
        self.screen.reset()
        return self.type(text + "\r", r"\nhive>$")[1:-1]

    def finish(self):
        with pytest.raises(pexpect.EOF):
            while True:
                self.read()
        self.process.close()
        return self.lines()


def hive(text):
    return subprocess.run([SKEP, "hive", "-e", text], check=True, capture_output=True).stdout.decode()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in [("SKEP_HOME", tmp_path / "home"), ("HOME", tmp_path), ("TERM", "xterm")]:
        monkeypatch.setenv(name, str(value))
    hive("""create table films (title string, votes int);
        insert into films values ('流浪地球', 1200), ('Up', null), ('a\\tb\\033[2J', 7);
        create table many as select n from (select 1) one lateral view posexplode(split(space(9999), ' ')) it as n, x;
        create database shop; create table shop.orders (order_id int)""")
    return tmp_path / "home"


@pytest.fixture
def prompt():
    terminal = Terminal("hive")
    terminal.wait("hive>$")
    yield terminal
    terminal.process.close(force=True)


def test_a_table_is_aligned_by_the_width_of_its_letters(prompt):
    assert prompt.run("select * from films;")[:8] == [
        "┌───────────────┬───────┐",
        "│ title         │ votes │",
        "├───────────────┼───────┤",
        "│ 流浪地球      │  1200 │",
        "│ Up            │  NULL │",
        "│ a\\tb\\u{1b}[2J │     7 │",
        "└───────────────┴───────┘",
        "OK",
    ]


def test_wide_values_are_folded_and_many_columns_are_stacked(prompt):
    lines = prompt.run("select repeat('地', 70) a, 1 b;")
    assert "".join(lines).count("地") == 70
    assert {len(line) + line.count("地") for line in lines[:-2]} == {60}
    columns = ", ".join(f"{n} column_{n}" for n in range(9))
    assert "│ column_8 │ 8        │" in prompt.run(f"select {columns};")


def test_a_long_result_loses_no_row():
    terminal = Terminal("hive", "-e", "select n from many")
    printed = terminal.process.read().decode()
    assert re.findall(r"│ +(\d+) │", printed) == [str(n) for n in range(10000)]


@pytest.mark.parametrize("line", ["-e 'select * from films' | cat", "-S -e 'select * from films'"])
def test_a_pipe_and_silence_get_the_bytes_of_hive(line):
    printed = Terminal("-c", f"{SKEP} hive 2>/dev/null {line}", program="sh").process.read()
    assert printed.replace(b"\r\n", b"\n") == "流浪地球\t1200\nUp\tNULL\na\tb\x1b[2J\t7\n".encode()


def test_a_statement_of_several_lines_is_edited_and_recalled_whole(prompt):
    prompt.type("select 40\r", "select 40")
    prompt.type(f"+ 2;{UP}\x05" + "0", "select 400")
    prompt.type("\x1b[B\x05\r", r"402 │(.|\n)*hive>$")
    prompt.run("select 'x' as password;")
    prompt.process.send("quit\r")
    prompt.finish()
    assert prompt.process.exitstatus == 0
    again = Terminal("hive")
    again.wait("hive>$")
    assert again.type(UP * 2, "2;") == ["hive> select 400", "+ 2;"]
    again.process.close(force=True)


def test_keywords_and_strings_are_coloured(prompt):
    prompt.type("select 'from' x", "x$")
    assert [prompt.screen.buffer[0][column].fg for column in (6, 14, 20)] == ["blue", "green", "default"]


@pytest.mark.parametrize(
    "keys, line",
    [
        ("SEL\t", "SELECT"),
        ("select * from fi\t", "select * from films"),
        ("select * from sh\to\t", "select * from shop.orders"),
        ("select get_js\t", "select get_json_object("),
        ("select vo from films" + LEFT * 11 + "\t", "select votes from films"),
        ("select 1; select 1 from shop.orders o where o.\t", "select 1; select 1 from shop.orders o where o.order_id"),
        ("set skep.mem\t", "set skep.memory.limit"),
    ],
)
def test_tab_completes(prompt, keys, line):
    prompt.type(keys, re.escape("hive> " + line) + "$")


def test_ctrl_c_cancels_the_statement_and_keeps_the_session(prompt):
    prompt.run("set hivevar:kept=yes;")
    prompt.type(f"create table never as {ENDLESS}; drop table films;\r", r"\d+s .*(working|read)")
    lines = prompt.type(CTRL_C, r"was cancelled(.|\n)*hive>$")
    assert not any(re.search("working|% of", line) for line in lines)
    prompt.type("half a line", "half a line")
    prompt.type(CTRL_C, "hive>$")
    assert "│ yes │" in prompt.run("select '${kept}';")
    assert hive("show tables") == "films\nmany\n"


def test_ctrl_c_ends_a_wait_for_a_lock(prompt, home):
    with open(home / "locks" / "default=films") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = prompt.type("truncate table films;\r", r"waiting(.|\n)*\n\d+s working")
        assert lines[1].startswith("Notice: waiting for default.films")
        prompt.type(CTRL_C, r"was cancelled(.|\n)*hive>$")
    assert hive("select count(*) from films") == "3\n"


def test_the_bar_shows_how_much_has_been_read(prompt, home):
    hive("create table big (n int)")
    (home / "fs/user/hive/warehouse/big/rows").write_text("123456789\n" * 2_000_000)
    prompt.type("select max(hash(a.n, b.n)) from big a cross join many b;\r", r"\d+% of 19\.\d+ MiB read")
