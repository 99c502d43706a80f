"""taskvine.py FILE WORKERS: runs each line of FILE through TaskVine, on workers that HTCondor starts.

It prints each task's output.
"""
import os
import subprocess
import sys

import ndcctools.taskvine as vine

commands = open(sys.argv[1]).read().splitlines()
manager = vine.Manager(0)
for command in commands:
    task = vine.Task(command)
    task.set_cores(1)
    manager.submit(task)
workers = f"""executable = {os.path.dirname(sys.executable)}/vine_worker
arguments = --cores 1 127.0.0.1 {manager.port}
getenv = true
should_transfer_files = NO
transfer_executable = false
queue {sys.argv[2]}
"""
subprocess.run(["condor_submit", "-terse"], input=workers, text=True, check=True, stdout=subprocess.DEVNULL)
outputs = []
while not manager.empty():
    if task := manager.wait(5):
        outputs.append(task.output)
print("".join(outputs), end="", flush=True)
os._exit(0)
