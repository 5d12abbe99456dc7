import os
from pathlib import Path


def test_faults_planted_in_real_exports(run, with_wheel):
    run(os.environ["TOSART_EXPORT_PYTHON"], Path(__file__).with_name("blame_cases.py"), env=with_wheel)
