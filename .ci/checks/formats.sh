#!/bin/sh
# The BPMN, BPEL and XMI files with known answers, and the small inputs that hold each reader to its standard.
set -eu
. .ci/needs-shared
"$SHARED/accept" bpmn bpel xmi --bauml "$BAUML" --timeout 2
"$SHARED/accept" conditions data-nets --bauml "$BAUML" --timeout 2
"$SHARED/accept" fidelity --bauml "$BAUML" --timeout 60

# One diagram, saved by two tools, gets the same verdicts.
statuses() {
    "$BAUML" check "$SHARED/cases/xmi/exquiro/$1" --format json | python3 -c '
import json, sys
checks = json.load(sys.stdin)["files"][0]["checks"]
print(sorted((c["id"].split(":")[0], c["id"].partition(".")[2].lower(), c["status"]) for c in checks))'
}
sparx=$(statuses ea_OrderPayment.xml)
[ "$sparx" = "$(statuses vp_OrderPayment.xmi)" ]
