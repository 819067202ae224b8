import os
import subprocess
import sys

USER = """
import helper
from neolink.runtime.kernels import kernel_using

@kernel_using(helper)
def answer():
    return helper.VALUE

print(answer(), sum(answer.stats.cache_hits.values()))
"""


def test_a_kernel_is_cached_until_a_module_that_it_uses_changes(tmp_path):
    def run(value):
        (tmp_path / "helper.py").write_text(f"VALUE = {value}\n")
        command = [sys.executable, "-B", str(tmp_path / "user.py")]
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, env=settings, text=True).split()

    (tmp_path / "user.py").write_text(USER)
    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
