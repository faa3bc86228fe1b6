import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from mia_engine.runs import process
from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import PRESETS, build_spec

TREE = "audit --dataset breast-cancer --model decision-tree"
LOSS = f"{TREE} --attack loss"
NAMES = {
    "datasets": "digits breast-cancer anes96 adult german-credit location diabetes iwpc eyedata "
    "mnist fashion-mnist cifar-10 cifar-100 sst-2 cola rotten-tomatoes",
    "models": "logistic-regression decision-tree random-forest gradient-boosting xgboost knn svm "
    "mlp ridge cnn transformer prompted-lm",
    "attacks": "loss zero-one gaussian-error learned shokri ensemble lira-offline lira-online emia "
    "amia e-amia rmia stacked colluding attribute",
}


@pytest.fixture
def queued(cli, monkeypatch):
    """The spec that a command line asks for. Nothing runs."""
    monkeypatch.setattr(process, "_start", lambda *_: None)
    return lambda line: Runs().folder(cli(f"{line} --background --json")["run"]).spec()


def test_help_loads_no_heavy_library():
    code = "import sys, mia_engine.cli.commands as c; c.app(['--help'], standalone_mode=False); "
    code += "print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "audit" in done.stdout
    heavy = {"numpy", "pandas", "scipy", "sklearn", "torch", "streamlit", "pydantic", "dask"}
    assert not heavy & set(done.stdout.splitlines()[-1].split())


def test_the_dashboards_flags_reach_it(cli, monkeypatch):
    calls = []
    monkeypatch.setattr("mia_engine.cli.serve.serve", lambda *a, **k: calls.append((a, k)))
    cli("")
    cli("dashboard --port 9 --no-browser --demo --open --allowed-host a --allowed-host b --allow c")
    plain = {"browser": True, "demo": False, "open_to_all": False, "allowed_hosts": []}
    hosted = {"browser": False, "demo": True, "open_to_all": True, "allowed_hosts": ["a", "b"]}
    assert calls == [
        ((None, "127.0.0.1"), plain | {"allow": [], "scheduler": None}),
        ((9, "127.0.0.1"), hosted | {"allow": ["c"], "scheduler": None}),
    ]


@pytest.mark.parametrize("kind", NAMES)
def test_list_has_every_public_name(cli, kind):
    entries = cli(f"list {kind} --json")
    assert {one["name"] for one in entries} >= set(NAMES[kind].split())
    assert all("settings" in one for one in entries)
    assert entries[-1]["name"] in cli(f"list {kind}").stdout


def test_a_run_from_start_to_deletion(cli, scores):
    assert cli("runs --json") == []
    assert "No runs yet" in cli("runs").stdout
    result = cli(f"{LOSS} --attack lira-online --set shadows.count=4 --json")
    run = result["run"]
    assert result["format"] == 1
    assert result["shadows"] == {"trained": 4, "reused": 0}
    assert {"members", "non_members", "train_score", "test_score"} <= result["target"].keys()
    for attack in result["attacks"].values():
        assert {"status", "auc", "auc_interval", "advantage", "p_value"} <= attack.keys()
        assert attack["rta"].keys() == attack["tpr_at_fpr"].keys() == {"0.001", "0.01", "0.1"}
    assert cli(f"show {run} --json") == cli(f"resume {run} --json") == result
    assert result["verdict"]["level"] in cli(f"show {run}").stdout
    [listed] = cli("runs --json")
    assert (listed["run"], listed["state"], listed["progress"]) == (run, "finished", 1)
    assert run in cli("runs").stdout
    assert list(scores(result)) == ["row", "member", "loss", "lira-online"]
    assert "not going" in cli(f"cancel {run}").stdout

    assert cli("cache --json")["bytes"] > 0
    assert "at most 10 GB" in cli("cache").stdout
    assert cli("cache --clear --json")["bytes"] == 0
    cli(f"delete {run}")
    assert cli("runs --json") == []


@pytest.mark.parametrize(
    "command", ["show", "scores", "cancel", "resume", "delete", "forget", "defend"]
)
@pytest.mark.parametrize("run", ["nothing", ".."])
def test_an_unknown_run(cli, command, run):
    assert "There is no run" in cli(command, run, status=2).stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("audit", "one source"),
        ("audit --dataset digit --model knn", "breast-cancer"),
        ("audit --dataset digits", "random-forest"),
        ("audit --dataset digits --model forest", "decision-tree"),
        ("audit --dataset diabetes --model cnn", "ridge"),
        (f"{TREE} --attack lira", "lira-online"),
        (f"{TREE} --attack amia", "cannot run"),
        (f"{TREE} --attack attribute", "attribute.column"),
        (f"{TREE} --preset fast", "thorough"),
        (f"{TREE} --set shadows.cuont=4", "shadows.count"),
        (f"{TREE} --set shadow.count=4", "shadows"),
        (f"{TREE} --set model.depth=4", "model.max_depth"),
        (f"{TREE} --set shadows=4", "shadows.count"),
        (f"{TREE} --set target=4", "target.file"),
        (f"{TREE} --set data=4", "data.records"),
        (f"{TREE} --set shadows.count", "KEY=VALUE"),
        (f"{TREE} --set =4", "key"),
        (f"{TREE} --set shadows.count=-2", "shadows.count"),
        (f"{TREE} --set shadows.count=many", "shadows.count"),
        (f"{TREE} --set decision.fpr=nan", "decision.fpr"),
        (f"{TREE} --set data.records=9999", "569"),
        (f"{TREE} --seed -1", "seed"),
        (f"{TREE} --workers 0", "--workers"),
        (f"{TREE} --background --fail-on-leak", "--background"),
        (f"{TREE} --fail-on-tolerance", "tolerance.tpr"),
        (f"{TREE} --sweep model.max_depth=2,2", "different values"),
        (f"{TREE} --sweep model.max_depth=2,x", "model.max_depth"),
        (f"{TREE} --sweep target.trust_code=true,false", "--trust-code"),
        (f"{LOSS} --sweep ensemble.runs=2,3", "change nothing"),
        (f"{TREE} --scheduler tcp://:x", "address"),
        ("audit --data good.csv --model knn", "--label"),
        ("audit --data good.csv --label riks --model knn", "town"),
        ("audit --data good.csv --label risk --model knn --set data.ignore=x", "town"),
        ("audit --data good.csv --label risk --model cnn", "images"),
        ("audit --data good.csv --label risk --model knn --sweep data.label=risk,x", "town"),
        ("audit --data one.csv --label risk --model knn", "single class"),
        ("audit --train good.csv --test stops.csv --label risk --model knn", "'high.'"),
        ("audit --data empty.csv --label risk --model knn", "empty"),
        ("audit --data absent.csv --label risk --model knn", "absent.csv"),
        ("audit --data absent.npz --label y --model knn", "no such file"),
        ("audit --data . --label risk --model knn", "folder"),
        ("audit --test good.csv --label risk --model knn", "--train"),
        ("audit --data good.csv --label risk --model-file m.skops", "--train"),
        ("audit --train good.csv --test good.csv --label risk --model-file m.skops", "m.skops"),
        ("audit --predictions good.csv", "member"),
        ("audit --predictions good.csv --model knn", "takes no model"),
        ("audit absent.toml", "absent.toml"),
        ("audit good.csv", "TOML"),
        ("audit newer.toml", "Upgrade"),
        ("list things", "datasets"),
    ],
)
def test_bad_input_names_its_cause_and_queues_nothing(cli, people, line, words):
    people().to_csv("good.csv", index=False)
    people().assign(risk="low").to_csv("one.csv", index=False)
    people().replace("high", "high.").to_csv("stops.csv", index=False)
    Path("empty.csv").touch()
    Path("newer.toml").write_text("format = 2")
    done = cli(line, status=2)
    assert words in done.stderr
    assert not done.stdout
    assert cli("runs --json") == []


@pytest.mark.parametrize(
    ("made", "level", "status"),
    [({"lift": 2}, "leak", 3), ({}, "no-evidence", 0), ({"each": 10}, "inconclusive", 4)],
)
def test_fail_on_leak(cli, predictions, made, level, status):
    predictions(**made).to_csv("p.csv", index=False)
    line = "audit --predictions p.csv --attack loss"
    assert f"[{level}]" in cli(f"{line} --fail-on-leak", status=status).stdout
    assert cli(f"{line} --json")["verdict"]["level"] == level


def test_no_gate_passes_when_a_named_attack_is_skipped(cli, predictions):
    predictions(1000).to_csv("p.csv", index=False)
    line = "audit --predictions p.csv --attack loss --set tolerance.tpr=0.05"
    line += " --set data.drawn=random --set tolerance.attacker=answers"
    passed = cli(line, "--fail-on-leak", "--fail-on-tolerance").stdout
    assert "for an attacker with no shadow models" in passed
    line = line.replace("=answers", "=any") + " --attack lira-online"
    assert "was skipped" in cli(line, "--fail-on-tolerance", status=4).stderr
    assert "was skipped" in cli(line, "--fail-on-leak", status=4).stderr


def test_fail_on_tolerance_still_prints_the_result(cli, predictions):
    predictions(exposed=0.4).to_csv("p.csv", index=False)
    line = "audit --predictions p.csv --attack loss --set tolerance.tpr=0.05 --fail-on-tolerance"
    line += " --set data.drawn=random"
    assert json.loads(cli(line, "--json", status=3).stdout)["tolerance"]["standing"] == "beyond"


def test_a_failed_run_exits_with_1_and_logs_no_value(cli, monkeypatch):
    def fail(*_, watched, secret="Ada Lovelace"):
        raise KeyError(secret)

    monkeypatch.setattr("mia_engine.pipeline.audit.run_audit", fail)
    log, _, told = cli(LOSS, status=1).stderr.partition(": failed.")
    assert "KeyError" in log
    assert "Ada" not in log
    assert "Ada" in told
    assert cli("runs --json")[0]["state"] == "failed"


def test_a_saved_spec_repeats_the_scores(cli, scores, people, home):
    people(200).to_csv("people.csv", index=False)
    first = cli(
        "audit --data people.csv --label risk --model decision-tree --attack lira-online "
        "--set shadows.count=4 --seed 5 --json"
    )
    Path("people.csv").unlink()
    cli("cache --clear")
    again = cli("audit --json", home / "runs" / first["run"] / "spec.toml")
    assert again["shadows"]["trained"] == 4
    pd.testing.assert_frame_equal(scores(first), scores(again), check_exact=True)


def test_flags_override_a_spec_file(queued, predictions):
    Path("a.toml").write_text(
        'seed = 1\nmodel = "knn"\nattacks = ["loss"]\n'
        '[data]\ndataset = "digits"\nrecords = 400\n[shadows]\ncount = 6\n'
    )
    spec = queued("audit a.toml --set model.neighbours=3 --seed 2")
    assert (spec.seed, spec.model.neighbours, spec.shadows.count) == (2, 3, 6)
    assert list(spec.attacks) == ["loss"]
    assert queued("audit a.toml --seed 2 --set seed=3 --set seed=4").seed == 4
    assert list(queued("audit a.toml --attack rmia").attacks) == ["rmia"]
    assert queued("audit a.toml --dataset anes96").data.records == 400
    thorough = queued("audit a.toml --preset thorough")
    assert thorough.shadows.count == 64
    assert "rmia" in thorough.attacks
    predictions().to_csv("p.csv", index=False)
    assert queued("audit a.toml --predictions p.csv").recipe is None


def test_another_model_drops_the_old_ones_settings(queued):
    Path("a.toml").write_text('[data]\ndataset = "digits"\n[model]\nname = "knn"\nneighbours = 2')
    assert queued("audit a.toml --model KNN").model.neighbours == 2
    assert queued("audit a.toml --model svm").recipe.name == "svm"
    assert queued("audit a.toml --set model.name=svm").recipe.name == "svm"


def test_a_spec_files_paths_are_relative_to_it(queued):
    Path("specs/mine").mkdir(parents=True)
    Path("specs/a.toml").write_text(
        '[data]\ndataset = "cola"\n[model]\nname = "transformer"\ncheckpoint = "mine"'
    )
    assert Path(queued("audit specs/a.toml").model.checkpoint) == Path("specs/mine").absolute()


def test_quick_leaves_out_what_cannot_run(queued, predictions):
    predictions().to_csv("p.csv", index=False)
    spec = queued("audit --predictions p.csv --set shadows.recipe=own")
    assert list(spec.attacks) == ["loss", "learned", "ensemble"]
    assert "lira-online" in queued(TREE).attacks


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_survives_saving(preset):
    from mia_engine.data.catalogue import DATASETS
    from mia_engine.models.catalogue import MODELS
    from mia_engine.spec.spec import recipe_suits

    for model, recipe in MODELS.items():
        if recipe.generates and not PRESETS[preset].generative:
            continue
        dataset = next(name for name, one in DATASETS.items() if recipe_suits(recipe, one))
        spec = build_spec({"preset": preset, "data": {"dataset": dataset}, "model": model})
        assert build_spec(tomllib.loads(spec.to_toml())) == spec


def test_a_launch_of_hours_says_so_first(cli, queued):
    assert not cli(f"{LOSS} --background").stderr
    long = "audit --dataset cifar-10 --model cnn --preset paper-amia --set data.records=40000"
    assert "This may take about" in cli(f"{long} --workers 1 --background").stderr


def test_sweep(cli):
    results = cli(f"{LOSS} --sweep model.max_depth=1,8 --json")
    assert [one["spec"]["model"]["max_depth"] for one in results] == [1, 8]
    assert results[0]["target"]["train_score"] < results[1]["target"]["train_score"]
    assert "AUC" in cli(f"{LOSS} --sweep model.name=decision-tree,knn").stdout
    assert "model.name knn" in {one["note"] for one in cli("runs --json")}


def test_defend_ends_in_a_confirmation_on_a_fresh_split(cli):
    run = cli("audit --dataset digits --model knn --attack loss --set shadows.count=4 --json")[
        "run"
    ]
    assert "above 0" in cli(f"defend {run} --tolerance 0", status=2).stderr
    found = cli(f"defend {run} --tolerance 0.2 --json")
    last = found["trials"][-1]
    [chosen] = (one for one in found["trials"] if one["result"]["run"] == last["confirms"])
    assert last["result"]["spec"] == chosen["result"]["spec"] | {"seed": 1}
    assert found["recommendation"].startswith(chosen["defence"])
