"""What is remembered between runs: options, the spec's file, and the user's own properties."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import sqlgen
from sqlgen import CheckError, InputError
from sqlgen.dbt_project import update_dbt
from tests.dbt_project.projects import by_level, contents, numbered, replace_once, write
from tests.support import run

MODEL = by_level(["a", "b"])
VERSION_1 = Path(__file__).parent / "saved" / "version_1"


def options_of(project, name="risk"):
    return json.loads((project / f".sqlgen/{name}.json").read_text())["options"]


@pytest.fixture
def spec(project):
    sqlgen.save(MODEL, path := project.parent / "risk.yaml")
    return path


def test_options_are_remembered_until_changed_or_reset(project, spec):
    def dbt(*options):
        result = run("dbt", spec, "--project", project, *options)
        assert result.exit_code == 0, result.stderr
        return result.stderr

    dbt(
        "--dialect",
        "postgres",
        "--ref",
        "up",
        "--name",
        "other",
        "--keep",
        "id",
        "--reasons",
        1,
        "--macro",
        "--no-seeds",
    )
    before = contents(project)
    assert "--keep id --macro --reasons 1 --ref up --no-seeds" in dbt()
    assert contents(project) == before
    dbt("--name", "other", "--source", "a.b", "--no-macro", "--materialized", "incremental", "--unique-key", "id")
    dbt("--materialized", "table")
    expected = {"dialect": "postgres", "keep": ["id"], "materialized": "table", "reasons": 1, "seeds": False}
    assert options_of(project, "other") == expected | {"source": "a.b"}
    dbt("--reset", "--dialect", "duckdb", "--ref", "up", "--name", "other")
    assert options_of(project, "other") == {"dialect": "duckdb", "ref": "up"}


def test_all_covers_every_model_from_any_checkout(project, generate, spec, tmp_path):
    generate(spec, keep=["id"], contributions=True, baseline={"x": 1.5})
    generate(spec, name="second", dialect="postgres")
    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved")) / project.name
    command = ["dbt", "--all", "--project", moved]
    assert run(*command, "--check").exit_code == 0
    replace_once(moved.parent / spec.name, "0.25", "0.35")
    stale = run(*command, "--check")
    assert stale.exit_code == 1 and "risk.sql is out of date" in stale.stderr and "second.sql is out" in stale.stderr
    write(moved / "models/second.sql", "mine")
    before = contents(moved)
    assert run(*command).exit_code == 2 and contents(moved) == before
    assert [run(*command, flag).exit_code for flag in ("--force", "--check", "--macro")] == [0, 0, 2]
    assert "0.35" in (moved / "models/risk.sql").read_text()


def test_all_never_passes_over_a_model(project, generate, spec):
    with pytest.raises(InputError, match="records no model"):
        update_dbt(project, check=True)
    generate(spec)
    generate(MODEL)
    update_dbt(project, check=True)
    generate(by_level(["a", "c"]))  # the file no longer holds what was written
    with pytest.raises(InputError, match="sqlgen dbt SPEC --name risk"):
        update_dbt(project)
    generate(spec)
    spec.unlink()
    with pytest.raises(InputError, match=r"risk\.json: .*risk\.yaml"):
        update_dbt(project, check=True)


def test_a_version_1_project_needs_only_its_spec_named(tmp_path):
    project = shutil.copytree(VERSION_1, tmp_path / "project")
    replace_once(project / "models/risk_properties.yml", "    columns:", "    meta: {owner: me}\n    columns:")
    assert "sqlgen dbt SPEC --name explained" in run("dbt", "--all", "--project", project).stderr
    for name in ("risk", "explained"):
        assert run("dbt", project / "risk.yaml", "--name", name, "--project", project).exit_code == 0
    assert options_of(project) == {"dialect": "duckdb", "ref": "upstream", "keep": ["id", "x"]}
    assert options_of(project, "explained") == {
        **{"dialect": "postgres", "source": "shop.orders", "keep": ["Order id"], "materialized": "table"},
        **{"macro": True, "seeds": True, "prefix": "p_", "contributions": True, "reasons": 2},
        "baseline": {"x": "1", "g": "b"},
    }
    assert "owner: me" in (project / "models/risk_properties.yml").read_text()
    assert run("dbt", "--all", "--check", "--project", project).exit_code == 0


def test_an_edit_made_under_version_1_is_still_protected(tmp_path):
    project = shutil.copytree(VERSION_1, tmp_path / "project")
    replace_once(project / "models/risk.sql", "0.25", "0.3")
    with pytest.raises(InputError, match="was edited"):
        sqlgen.to_dbt(project / "risk.yaml", project=project, name="risk")


def test_users_properties_outlive_a_refit(project, generate, caplog):
    generate(MODEL, keep=["id"], reasons=2)
    path = project / "models/risk_properties.yml"
    replace_once(
        path,
        "      - name: id\n",
        "      # Ours.\n      - name: id\n        data_tests: [unique]\n        meta: {pii: NO}\n",
    )
    replace_once(path, "severity: warn", "severity: error")
    replace_once(path, "The sum of the model's terms, on the scale of the link.", "Log odds.")
    replace_once(path, "      - name: reason_2\n", "      - name: reason_2\n        tags: [mine]\n")
    edited = path.read_text()
    generate(MODEL, check=True)
    generate(by_level(["a", "c"]))
    assert path.read_text() == edited
    refit = by_level(numbered(600), description="Refitted")
    with pytest.raises(CheckError, match=r"properties\.yml is out of date"):
        generate(refit, check=True)
    generate(refit, reasons=None, contributions=True, force=True)
    document = yaml.safe_load(text := path.read_text())
    (model,) = document["models"]
    key, linear, prediction, baseline, *_, lost = model["columns"]
    assert "# Ours." in text and "Refitted" in model["description"] and len(document["seeds"]) == 1
    assert key == {"name": "id", "data_tests": ["unique"], "meta": {"pii": False}}
    assert (linear["description"], baseline["name"]) == ("Log odds.", "baseline")
    assert prediction["data_tests"] == [{"not_null": {"config": {"severity": "error"}}}]
    assert lost == {"name": "reason_2", "tags": ["mine"]} and "reason_1" not in text and "'reason_2'" in caplog.text
    generate(refit, check=True)


def test_a_test_that_the_user_removed_stays_away(project, generate):
    generate(MODEL)
    path = project / "models/risk_properties.yml"
    write(path, path.read_text().partition("        data_tests:")[0])
    generate(by_level(["a", "b"], description="Refitted"))
    assert "Refitted" in path.read_text() and "not_null" not in path.read_text()


def test_an_entry_in_the_users_own_file_takes_the_place_of_sqlgens(project, generate):
    generate(MODEL)
    path = project / "models/risk_properties.yml"
    ours = path.read_text()
    write(project / "models/schema.yml", "models: [{name: risk, description: Mine}]")
    write(path, ours.replace("    columns:", "    tags: [mine]\n    columns:"))
    with pytest.raises(InputError, match="Move them into one file"):
        generate(MODEL)
    write(path, ours)
    generate(MODEL)
    assert yaml.safe_load(path.read_text()) == {"version": 2}


def test_broken_properties_are_named_and_left(project, generate):
    generate(MODEL)
    write(project / "models/risk_properties.yml", "models: [")
    with pytest.raises(InputError, match=r"risk_properties\.yml: this is not valid YAML"):
        generate(MODEL)


@pytest.mark.parametrize("edited", ['"ref": 3', '"ref": "upstream", "keep": "id"'])
def test_a_record_edited_to_other_types_is_refused(project, generate, spec, edited):
    generate(spec)
    replace_once(project / ".sqlgen/risk.json", '"ref": "upstream"', edited)
    with pytest.raises(InputError, match="damaged"):
        update_dbt(project)


def test_a_column_that_the_user_listed_by_bare_name_stays(project, generate, spec):
    generate(spec)
    replace_once(properties := project / "models/risk_properties.yml", "    columns:\n", "    columns:\n      - id\n")
    generate(spec, prefix="p_")
    assert "- id\n" in properties.read_text() and "p_prediction" in properties.read_text()
