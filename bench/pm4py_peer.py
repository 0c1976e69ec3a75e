"""Checks the soundness of each PNML file with pm4py, and prints the CPU seconds that took after its import."""

import contextlib
import importlib
import io
import sys
import time

if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        pm4py = importlib.import_module("pm4py")
        start = time.process_time()
        for path in sys.argv[1:]:
            pm4py.check_soundness(*pm4py.read_pnml(path, auto_guess_final_marking=True))
    print(time.process_time() - start)
