"""The baselines on HTCondor's Python bindings. Prints the seconds taken."""
import os
import sys
import time

import htcondor2

task, path, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
began = time.perf_counter()
if task == "parse":
    assert sum(1 for _ in htcondor2.JobEventLog(path).events(stop_after=0)) == count
else:
    for n in range(count):
        os.mkdir(f"{path}/{n}")
    job = htcondor2.Submit(
        f"executable = /bin/true\narguments = $(Process)\ninitialdir = {path}/$(Process)\nlog = log\noutput = out\n"
        "error = err\nshould_transfer_files = NO\ntransfer_executable = false\nrequest_memory = 4194304\n"
    )
    htcondor2.Schedd().submit(job, count=count)
print(time.perf_counter() - began)
