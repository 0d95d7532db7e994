#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the autograder on Ubuntu.
set -euo pipefail
cd /autograder/source
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install -y --no-install-recommends ca-certificates libseccomp2 python3-venv

# Ubuntu 22.04's own Python is too old. uv finds or fetches the one that the course was tried with,
# and keeps it where the user who runs students' code can read it.
umask 022
export UV_PYTHON_INSTALL_DIR=/opt/python UV_NO_CACHE=1
# Gradescope has no GPU, and PyPI has only the CUDA build of PyTorch.
export UV_TORCH_BACKEND=cpu
python3 -m venv /opt/uv
/opt/uv/bin/pip install "uv<1"
/opt/uv/bin/uv venv --clear --seed --python "$(cat python-version)" /opt/eigenlab
/opt/uv/bin/uv pip install --python /opt/eigenlab --compile-bytecode -r requirements.txt eigenlab-*.whl

# Students' code may run as another user, who must not read the solutions.
chmod o= /autograder /opt/eigenlab/lib/python3*/site-packages/eigenlab
# An image that cannot grade must not be built. Submissions run on other hosts, where the sandbox is tried again.
/opt/eigenlab/bin/eigenlab doctor
