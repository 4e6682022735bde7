"""What `make images` would build, as far as that can be had without a container engine."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from tests.deploy.chart import ROOT
from tests.support.programs import program


@dataclass(frozen=True)
class Image:
    extras: str
    variables: dict
    user: str
    debian_packages: list


def make_commands(*arguments):
    command = ["make", "--dry-run", "--no-print-directory", "--old-file=install", "images", "models-image", *arguments]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    return [shlex.split(line) for line in lines if line.startswith("docker ")]


def images():
    """By reference."""
    found = {}
    for command in make_commands():
        options = dict(zip(command[2:-1:2], command[3::2], strict=True))
        text = (ROOT / options["--file"]).read_text()
        arguments = [*re.findall(r"^ARG (.+)", text, re.M), options.get("--build-arg", "=")]
        for name, value in dict(each.split("=") for each in arguments).items():
            text = text.replace(f"${{{name}}}", value)
        [extras] = re.findall(r'pip install .*--constraint /src/constraints.txt "/src(.*)"', text)
        variables = dict(each.split("=") for line in re.findall(r"^ENV (.+)", text, re.M) for each in line.split())
        packages = " ".join(re.findall(r"apt-get install (?:--\S+ )*([^&\n]+)", text)).split()
        found[options["--tag"]] = Image(extras, variables, re.findall(r"^USER (.+)", text, re.M)[-1], packages)
    return found


def build_context():
    """The files and folders that .dockerignore lets through."""
    patterns = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)
    return [path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern)]


def build_wheel(folder):
    context = folder / "context"
    context.mkdir()
    for path in build_context():
        (shutil.copytree if (ROOT / path).is_dir() else shutil.copy)(ROOT / path, context / path)
    _uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, context)
    [wheel] = folder.glob("*.whl")
    return wheel


def install(image, wheel, venv):
    _uv("venv", "--python", sys.executable, venv)
    _uv("pip", "install", "--python", venv, "--constraint", ROOT / "constraints.txt", f"{wheel}{image.extras}")


def _uv(*arguments):
    done = subprocess.run([program("uv"), *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
