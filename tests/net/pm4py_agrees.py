"""pm4py must read two exported nets, and find the first sound and the second not."""

import sys

import pm4py

if __name__ == "__main__":
    verdicts = [pm4py.check_soundness(*pm4py.read_pnml(path))[0] for path in sys.argv[1:]]
    if verdicts != [True, False]:
        sys.exit(f"pm4py's verdicts on soundness are {verdicts}")
