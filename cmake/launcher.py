#!python
"""A wheel's bin/ulna. It becomes the command that lies in the package, without the cost of importing that."""

import os
import signal
import sys

# Python ignores these, and the command would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for folder in sys.path:
    command = os.path.join(folder, "ulna", "_bin", "ulna")
    if os.path.isfile(command):
        os.execv(command, sys.argv)
sys.exit(f"ulna: {sys.executable} does not have the package ulna. Install it again with pip")
