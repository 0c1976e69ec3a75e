"""Checks PNML files with pm4py. Prints the CPU seconds that took after its import, and how many are sound."""

import contextlib
import importlib
import io
import sys
import time

if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        pm4py = importlib.import_module("pm4py")
        start = time.process_time()
        sound = sum(bool(pm4py.check_soundness(*pm4py.read_pnml(path))[0]) for path in sys.argv[1:])
    print(time.process_time() - start, sound)
