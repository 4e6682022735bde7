"""The engine that runs a model in this process, on CTranslate2."""

import os

# OpenMP reads this once, as CTranslate2 is imported. Its threads would otherwise spin while they wait, on cores that
# the recogniser and the voices need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
