"""python -m plainleaf.compiled: compile every kernel now, so that no later job waits."""

import argparse
import sys
from pathlib import Path

from plainleaf.compiled.ahead import compile_here, fill
from plainleaf.compiled.code_store import cache_folder

parser = argparse.ArgumentParser(prog="python -m plainleaf.compiled", description=__doc__)
parser.add_argument("--into", type=Path, default=cache_folder(), help="by default, the cache")
parser.add_argument("--only", nargs="+", help=argparse.SUPPRESS)
options = parser.parse_args()
if options.only:
    compile_here(options.only, options.into)
elif faults := fill(options.into):
    sys.exit("\n".join(faults))
else:
    print(f"The compiled code is in {options.into}.")
