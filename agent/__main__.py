"""What systemd starts: `supervise REVISION`, `clean-up REVISION`, `launch FILE`, `job NAME` or `undo-network`."""

import importlib
import sys

# Imported on demand, which keeps the supervisor small.
COMMANDS = {
    "supervise": ("supervisor", "supervise"),
    "clean-up": ("notices", "clean_up"),
    "launch": ("launcher", "launch"),
    "job": ("jobs", "perform"),
    "undo-network": ("network", "undo"),
}

module, function = COMMANDS[sys.argv[1]]
getattr(importlib.import_module(module), function)(*sys.argv[2:])
