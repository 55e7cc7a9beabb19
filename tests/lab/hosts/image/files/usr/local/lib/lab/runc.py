#!/usr/bin/python3 -IS
"""runc, less any limit on locked memory or open files, which the machine under the lab may not let a host raise.

A container that is given the RDMA devices also gets the made-up part of sysfs that goes with them.
"""

import json
import os
import sys

if "--bundle" in sys.argv:
    path = os.path.join(sys.argv[sys.argv.index("--bundle") + 1], "config.json")
    with open(path) as file:
        spec = json.load(file)
    limits = spec["process"].get("rlimits", [])
    spec["process"]["rlimits"] = [one for one in limits if one["type"] not in ("RLIMIT_MEMLOCK", "RLIMIT_NOFILE")]
    if any(device["path"].startswith("/dev/infiniband") for device in spec["linux"].get("devices", [])):
        for folder in ("/run/lab", "/sys/class"):
            spec["mounts"].append({"destination": folder, "source": folder, "type": "bind", "options": ["rbind"]})
    with open(path, "w") as file:
        json.dump(spec, file)

os.execv("/usr/sbin/runc", ["runc", *sys.argv[1:]])
