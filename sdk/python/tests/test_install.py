"""The package as a user gets it. Its dependencies come from this environment, so no registry is needed."""

import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from rig import ROOT, SDK, run

CHECK = """
import importlib.resources, sys, pocc
assert pocc.__file__.startswith(sys.prefix), pocc.__file__
assert importlib.resources.files(pocc).joinpath("py.typed").is_file()
assert "langgraph" not in sys.modules
print(pocc.Ledger().agent(pocc.Key.generate()).assert_("installed").text)
"""
# Pip reads PIP_NO_BUILD_ISOLATION the other way round.
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(SDK, tmp_path / "clone/sdk/python", ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    return tmp_path / "clone"


def lend_dependencies(venv):
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_works_outside_the_checkout(server, clone, tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, clone / "sdk/python")
        (target,) = tmp_path.glob("pocc_ledger-*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for command in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *command, cwd=clone)
        target = f"git+{clone.as_uri()}#subdirectory=sdk/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    lend_dependencies(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", "--ignore-installed", "--no-deps", target, env=server.env | OFFLINE)
    shutil.rmtree(clone)
    assert run(python, "-c", CHECK, env=server.env, cwd=tmp_path).stdout == "installed\n"


def test_the_guides_run_as_they_stand(own_server, clone):
    run(sys.executable, "-m", "venv", "--without-pip", clone / ".venv")
    lend_dependencies(clone / ".venv")
    script = ["set -e", f'pip() {{ "{clone}/.venv/bin/python" -m pip "$@"; }}']
    for page in ("python", "langgraph"):
        blocks = re.findall(r"^```(sh|python)\n(.*?)^```$", (ROOT / f"docs/{page}.md").read_text(), re.M | re.S)
        (clone / f"{page}_guide.py").write_text("\n".join(code for kind, code in blocks if kind == "python"))
        script += [*(code for kind, code in blocks if kind == "sh"), f"python {page}_guide.py 2>>warnings"]
    env = own_server.env | OFFLINE
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    printed = run("sh", "-c", "\n".join(script), env=env, cwd=clone).stdout
    assert (clone / "warnings").read_text() == ""
    for line in ("planner DELEGATE fulfilled", "\nTrue\n", "already_closed", "refunds ASSERT {'kind': 'human'"):
        assert line in printed
