#!/bin/sh
# Gives the pool back for a while, with no master running. In real life, the suspend and the resume are two cron jobs.
set -e
cd "$(dirname "$0")"
unit=$(dcapi submit -- ./count.sh)
until dcapi events "$unit" | grep -q step; do sleep 0.2; done

dcapi suspend --all --timeout 10min
dcapi ls
dcapi send "$unit" stop # It waits in the box for the next run.
dcapi resume --all --wait

dcapi logs "$unit"
