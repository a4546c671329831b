"""The package as a user gets it: outside the checkout, from a wheel and from a git URL."""

import json
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import import_module
from pathlib import Path

import psutil
import pytest
import requests
import yaml
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Cancelling

from msabert.flows.runtime.processes import free_port
from msabert.pipeline.synthetic.sample import write_sample
from msabert.settings.flows import FLOWS
from tests.folders import alive, finish, start, wait_for

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ["flows", "pipeline", "src", "storage", "tasks", "prefect.yaml", "pyproject.toml", "README.md"]
OWN_SERVER = {"PREFECT_API_URL": None}


def test_the_packaging_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(("msabert", *init.parent.relative_to(base).parts))
        for base, tops in (
            (ROOT, SOURCE[:2] + SOURCE[3:5]),
            (ROOT / "src/msabert", ["api", "cli", "patent", "settings", "web"]),
        )
        for top in tops
        for init in (base / top).rglob("__init__.py")
    }
    assert set(listed) == found | {"msabert"}


def test_every_flow_has_a_default_deployment():
    from msabert.flows.runtime.stage import load_flow

    deployments = yaml.safe_load((ROOT / "prefect.yaml").read_text())["deployments"]
    assert {d["entrypoint"] for d in deployments if d["name"] == "default"} == {
        f"{flow.fn.__module__}.{flow.fn.__name__}" for flow in map(load_flow, FLOWS)
    }


@pytest.mark.slow
def test_torch_compiles_no_kernels_with_msabert_or_in_the_image():
    code = "import msabert, torch._native.common_utils as u; assert u.check_native_jit_disabled()"
    finish(start("-c", code, program=[sys.executable], env={"TORCH_DISABLE_NATIVE_JIT": None}))
    assert "TORCH_DISABLE_NATIVE_JIT=1" in (ROOT / "Dockerfile").read_text()


def test_the_image_gets_the_files_from_which_the_wheel_is_tested():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    assert {line[1:] for line in lines if line.startswith("!")} == {*SOURCE, "constraints.txt"}


def install(folder, how):
    """A new environment that borrows this one's dependencies, but not its msabert."""
    copy = folder / "repository"
    copy.mkdir()
    for name in SOURCE:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, True, shutil.ignore_patterns("*.egg-info"))
        else:
            shutil.copy(ROOT / name, copy)
    if how == "wheel":
        subprocess.run([sys.executable, "-m", "build", copy], check=True, capture_output=True)
        [target] = copy.glob("dist/*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Test"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True)
        target = f"git+{copy.as_uri()}"
    venv.create(folder / "env")
    python = folder / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", target]
    subprocess.run(pip, check=True, capture_output=True)
    [site] = folder.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(copy)
    where = [python, "-c", "import msabert.tasks as t; print(t.__file__)"]
    assert subprocess.check_output(where, cwd=folder, text=True).startswith(str(site))
    return [folder / "env/bin/msabert"]


def check_demo_search_and_serve(program, folder):
    output = finish(start("demo", program=program, cwd=folder, env=OWN_SERVER))
    assert "Traceback" not in output and len(output.splitlines()) < 30
    assert "chance of a grant in both Europe and Japan" in output
    report = folder / output.splitlines()[-1].removeprefix("Report: ")
    assert report == folder / "demo-data/report/index.html"
    assert "synthetic" in report.read_text()
    there = {"program": program, "cwd": folder}
    assert "planted words" in output and "does not beat" not in output
    assert "US" in finish(start("search", "--data", "demo-data", "--text", "battery", **there))
    server = start("serve", "--data", "demo-data", "--port", 0, **there)
    try:
        address = next(line for line in server.stdout if line.startswith("Open ")).split()[1]
        site, token = address.split("/?token=")
        answer = requests.post(
            f"{site}/draft/answers",
            json={"title": "A loom"},
            headers={"Authorization": f"Bearer {token}"},
        )
        assert "CPC section" in answer.json()["html"] and "<form" in requests.get(address).text
        assert requests.get(site).status_code == 403
        server.send_signal(signal.SIGINT)
        assert "Stopped" in finish(server)
    finally:
        server.kill()


@pytest.mark.slow
def test_demo_search_and_serve_run_from_a_wheel_and_from_a_git_url(tmp_path):
    """The second demo finds the first one's work finished."""
    (tmp_path / "tasks.py").write_text("raise SystemExit('the file of a user was imported')")
    for how in ("wheel", "git"):
        (tmp_path / how).mkdir()
        check_demo_search_and_serve(install(tmp_path / how, how), tmp_path)
    for task in ("cpc-section", "acceptance", "quality"):
        assert (tmp_path / f"demo-data/runs/{task}-msabert-seed0/metrics.json").exists()


def check_misspelling_and_cancelling(client, data):
    def begin(**parameters):
        deployment = client.read_deployment_by_name("train/default")
        return client.create_flow_run_from_deployment(deployment.id, parameters=parameters).id

    def final_state(run):
        wait_for(lambda: client.read_flow_run(run).state.is_final(), pause=1)
        return client.read_flow_run(run).state

    with pytest.raises(PrefectHTTPStatusError, match="epoks"):
        begin(epoks=1)
    endless = begin(epochs=10**6, patience=0)
    wait_for(lambda: any(data.glob("checkpoints/*/fit.safetensors")))
    client.set_flow_run_state(endless, Cancelling())
    assert final_state(endless).is_cancelled()
    assert final_state(begin(epochs=1)).is_completed()  # The cluster has one worker.


@pytest.mark.slow
def test_up_from_a_git_url_runs_the_deployments(tmp_path, tiny_encoder):
    program, port = install(tmp_path, "git"), free_port()
    api = f"http://127.0.0.1:{port}/api"
    options = ["--port", port, "--data", "data", "--schedule", "monthly"]
    up = start("up", *options, program=program, cwd=tmp_path, env={"PREFECT_HOME": tmp_path / "home"})
    try:
        assert any(line.startswith("Ready") for line in up.stdout)
        with SyncPrefectClient(api) as client:
            schedules = {s.slug: s.active for d in client.read_deployments() for s in d.schedules}
        assert schedules == {"weekly": False, "monthly": True}
        files = write_sample(tmp_path, patents=30).files.name
        for deployment, *parameters in (
            ["build-dataset/default", f"files={files}", f"encoder={tiny_encoder}", "max_tokens=16"],
            ["embed/default", "window=4"],
        ):
            flags = [word for parameter in parameters for word in ("-p", parameter)]
            run = ["deployment", "run", deployment, *flags, "--watch", "--watch-interval", "1"]
            finish(start(*run, program=[sys.executable, "-m", "prefect"], env={"PREFECT_API_URL": api}))
        prefect = {"program": [sys.executable, "-m", "prefect"], "env": {"PREFECT_API_URL": api}}
        failing = ["deployment", "run", "train/default", "-p", "task=relevnt", "--watch"]
        watched = finish(start(*failing, **prefect), code=1)
        run = re.search(r"UUID: (\S+)", watched)[1]
        for text in (watched, finish(start("flow-run", "logs", run, "--tail", **prefect))):
            assert "no labels for the task relevnt" in " ".join(text.split())
            assert "Traceback" not in text
        status = json.loads(finish(start("status", "--json", program=program, cwd=tmp_path)))
        assert [built["patents"] for built in status["embeddings"]] == [30, 30]
        with SyncPrefectClient(api) as client:
            check_misspelling_and_cancelling(client, tmp_path / "data")
        children = psutil.Process(up.pid).children(recursive=True)
        up.send_signal(signal.SIGINT)
        assert "Stopped" in finish(up)
        wait_for(lambda: not alive(children))
    finally:
        up.kill()


def test_every_benchmark_loads():
    names = [f"benchmarks.{path.stem}" for path in (ROOT / "benchmarks").glob("*.py")]
    assert len(list(map(import_module, names))) > 20
