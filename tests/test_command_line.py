"""What every command refuses, whatever its job."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import sqlgen
from sqlgen.cli import COMMANDS, JOBS, cli
from tests.support import EXAMPLES, run

URL = "postgresql://ana:s3cr@t/pw@127.0.0.1:1/db"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "gentoo.yaml", tmp_path / "m.yaml")
    shutil.copy(EXAMPLES / "penguins/gentoo/scored.csv", tmp_path / "p.csv")
    shutil.copy(EXAMPLES / "penguins/gentoo/coefficients.csv", tmp_path / "c.csv")
    (tmp_path / "outer.yaml").write_text("values: {m: {model: m.yaml}, twice: 2 * m}")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("check m.yaml --data p.csv", "p.csv"),
        ("score m.yaml p.csv", "p.csv"),
        ("score m.yaml p.csv", "m.yaml"),
        ("synth m.yaml --like p.csv", "p.csv"),
        ("probe --like p.csv", "p.csv"),
        ("sql m.yaml --dialect duckdb --table t", "m.yaml"),
        ("show outer.yaml", "m.yaml"),
        ("import outer.yaml", "m.yaml"),
        ("import c.csv --link logit", "c.csv"),
        ("import c.csv --link logit --data p.csv", "p.csv"),
    ],
)
def test_no_command_overwrites_its_input(folder, command, victim, link):
    before, output = (folder / victim).read_bytes(), "alias" if link else f"./{victim}"
    if link:
        link(victim, output)
    result = run(*command.split(), "-o", output)
    assert (result.exit_code, (folder / victim).read_bytes()) == (2, before)
    assert "would overwrite" in result.stderr


def test_nor_a_redirected_input_or_a_python_callers(folder):
    before = (folder / "p.csv").read_bytes()
    with (folder / "p.csv").open() as stream:
        command = [sys.executable, "-m", "sqlgen", "score", "m.yaml", "-", "-o", "p.csv"]
        assert subprocess.run(command, stdin=stream, capture_output=True).returncode == 2
    with pytest.raises(sqlgen.InputError, match="would overwrite"):
        sqlgen.score_file("m.yaml", "p.csv", "p.csv")
    assert (folder / "p.csv").read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [
        [URL],
        ["check", URL],
        ["check", "m.yaml", URL],
        ["check", "m.yaml", "--data", URL],
        ["check", "m.yaml", f"--dialect={URL}"],
        ["check", "m.yaml", "--data", "postgresql://127.0.0.1:1/db?password=s3cr@t/pw"],
        ["sql", "m.yaml", "--dialect", "postgres", "--table", URL],
        ["sql", "m.yaml", f"--url={URL}"],
        ["score", "m.yaml", "p.csv", "-o", URL],
    ],
)
def test_a_misplaced_url_does_not_show_its_password(folder, arguments):
    result = run(*arguments)
    assert result.exit_code == 2
    assert "s3cr" not in result.output and "pw" not in result.output


def test_nor_in_python():
    with pytest.raises(sqlgen.InputError) as error:
        sqlgen.score_file(EXAMPLES / "gentoo.yaml", URL)
    assert "s3cr" not in str(error.value) and "ana:***@" in str(error.value)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_hangup_leaves_nothing(folder):
    before = set(folder.iterdir())
    command = [sys.executable, "-m", "sqlgen", "score", "m.yaml", "-", "-o", "out.csv"]
    options = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(folder)}}
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL), **options) as child:
        child.stdin.write(b"bill_length_mm,body_mass_g\n" + b"40,4000\n" * 100_000)  # returns once it is reading
        child.send_signal(signal.SIGHUP)
        child.communicate()
    assert (child.returncode, set(folder.iterdir())) == (130, before)


@pytest.mark.parametrize("name", ["penguins/gentoo/summary.txt", "penguins/gentoo/coefficients.csv"])
def test_a_source_that_is_no_spec_points_to_import(name):
    result = run("sql", EXAMPLES / name, "--dialect", "duckdb", "--table", "t")
    assert result.exit_code == 2 and f"sqlgen import {EXAMPLES / name}" in result.stderr
    assert "YAML" not in result.stderr


def test_help_groups_whole_summaries_by_job():
    text = run("--help").stdout
    assert all(f"{job}:" in text and summary in text for job in JOBS for summary in JOBS[job].values())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_has_help(command):
    options = [each for each in cli.get_command(None, command).params if each.param_type_name == "option"]
    assert [each.name for each in options if not each.help] == []


def completions(line):
    words = line.split(" ")
    environment = {"_CLI_COMPLETE": "bash_complete", "COMP_WORDS": f"cli {line}", "COMP_CWORD": str(len(words))}
    return CliRunner().invoke(cli, env=environment).stdout.split()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("re", ["plain,recover", "plain,report", "plain,replicate"]),
        ("--v", ["plain,--version"]),
        ("sql m", ["file,m"]),
        ("check m.yaml --data p", ["file,p"]),
        ("sql m.yaml --dialect po", ["plain,postgres"]),
        ("sql absent.yaml --ta", ["plain,--table"]),
    ],
)
def test_the_shell_completes_commands_options_files_and_dialects(line, offered):
    assert completions(line) == offered


def test_a_misspelt_command_gets_a_hint():
    result = run("chek")
    assert result.exit_code == 2 and "Did you mean 'check'" in result.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("synth m.yaml -o rows.xlsx", "without .xlsx"),
        ("audit m.yaml --data p.csv -o rows.parquet", "without .parquet"),
        ("synth m.yaml -o rows.sql", "--dialect is missing"),
    ],
)
def test_no_file_is_written_in_another_format_than_its_name_says(folder, command, message):
    result = run(*command.split())
    assert result.exit_code == 2 and message in result.stderr and not list(folder.glob("rows.*"))


def test_an_outputs_name_chooses_its_format(folder):
    assert run("audit", "m.yaml", "--data", "p.csv", "-o", "audit.json").exit_code == 0
    assert json.loads((folder / "audit.json").read_text())["passed"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a terminal")
def test_long_work_shows_on_a_terminal_and_leaves_the_result_alone(folder):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "sqlgen", "import", "c.csv", "--link", "logit"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert b"Importing" in os.read(screen, 10_000) and result.stdout.decode() == run(*command[3:]).stdout
    os.close(screen), os.close(terminal)
