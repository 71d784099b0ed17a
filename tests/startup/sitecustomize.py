"""Every Python that the tests start runs this first. Most of them do little but import."""

import gc
import os
import sys

gc.set_threshold(200_000)  # the usual 700 spends a quarter of torch's import looking for garbage

if "WARM_WORKERS" in os.environ and "".join(sys.orig_argv[1:2]).endswith("default_worker.py"):
    from warm_workers import hand_over

    hand_over(os.environ["WARM_WORKERS"])
