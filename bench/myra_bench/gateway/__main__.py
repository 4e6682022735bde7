"""The benchmark's other processes: `services PORT`, or `flood URL SECONDS` with the token in MYRA_TOKEN."""

import os
import sys

import uvloop

from myra_bench.gateway import callers, instant

if sys.argv[1] == "services":
    uvloop.run(instant.serve(int(sys.argv[2])))
else:
    os.nice(19)  # It is meant to press on the gateway, and not on the other callers, whose core it shares.
    uvloop.run(callers.flood(sys.argv[2], os.environ["MYRA_TOKEN"], float(sys.argv[3])))
