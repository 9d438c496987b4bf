"""Start Ray, and run a study on it from another process while one worker is killed.

Run this only in a network namespace with nothing but loopback: `python -m support.cluster STUDY.json OUT`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import wayfolk

from support.calibration import calibrate_roughly
from support.models import OpinionatedModel


def busy_workers():
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_ours = (process / "ns/net").readlink() == Path("/proc/self/ns/net").readlink()
            if is_ours and (process / "cmdline").read_bytes().startswith(b"ray::_do"):
                yield int(process.name)
        except OSError:
            continue


def host(study, out):
    assert len(Path("/proc/self/net/route").read_text().splitlines()) <= 1, "there is a route out"
    import ray

    address = ray.init(include_dashboard=False, _node_ip_address="127.0.0.1", num_cpus=2).address_info[
        "address"
    ]
    with subprocess.Popen([sys.executable, "-m", "support.cluster", study, out, address]) as driver:
        while driver.poll() is None:
            if list(Path(out).glob("checkpoint-*")) and (worker := next(busy_workers(), None)):
                os.kill(worker, signal.SIGKILL)
                print("killed a worker")
                break
            time.sleep(0.02)
    ray.shutdown()
    sys.exit(driver.returncode)


def drive(study, out, address):
    calibrate_roughly()
    wayfolk.run(
        wayfolk.Study(**json.loads(Path(study).read_text())), out, ray=address, model=OpinionatedModel()
    )


if __name__ == "__main__":
    (host if len(sys.argv) == 3 else drive)(*sys.argv[1:])
