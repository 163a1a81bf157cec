"""levelset beside its peers: installs them, builds, runs every contest, and draws the results.

Needs Python 3.11 and Rust, on Linux or macOS. Everything goes to target/peers.
"""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = HERE.parents[1] / "target" / "peers"
# datafold holds scikit-learn and NumPy to old versions, so it lives apart.
ENVIRONMENTS = {
    "main": (
        "clarabel cvxpy faiss-cpu hnswlib huggingface-hub matplotlib onnxruntime onnxscript pyamg "
        "pydiffmap pynndescent ripser scikit-learn scikit-learn-intelex scs skglm timm torch "
        "transformers umap-learn"
    ),
    "datafold": "datafold",
}


def main() -> None:
    for name, packages in ENVIRONMENTS.items():
        folder = WORK / name
        installed = folder / "installed"
        if not installed.exists() or installed.read_text() != packages:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            pip = [f"{folder}/bin/pip", "install", "--quiet", *packages.split()]
            subprocess.run(pip, check=True)
            installed.write_text(packages)
    build = "cargo build --release --workspace --bin contest --bin group_lasso"
    subprocess.run(build.split(), cwd=HERE, check=True)
    run = [f"{WORK}/main/bin/python", "-m", "contests", *sys.argv[1:]]
    sys.exit(subprocess.run(run, cwd=HERE, check=False).returncode)


if __name__ == "__main__":
    main()
