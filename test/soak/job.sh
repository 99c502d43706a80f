#!/bin/bash
# job.sh LEDGER KEY STEPS EXIT: a client that records, outside its unit, each start and each message.
ledger=$1 key=$2
job=${_DCAPI_JOB##*/}
[[ $job ]] || job=$(awk '$1 == "ClusterId" { c = $3 } $1 == "ProcId" { p = $3 } END { print c "." p }' "$_CONDOR_JOB_AD")
note() { echo "$*" >>"$ledger/jobs"; }
post() { mkdir -p "$1" && printf %s "$3" >"$1/creating" && mv "$1/creating" "$1/$2.$((++sent))"; }

note start "$key" "$job"
exec 9>>"$ledger/alive/$key"
flock -n 9 || note overlap "$key" "$job" "$(tail -n 1 "$ledger/alive/$key")"
echo "$job" >&9
# HTCondor may run a job again after losing its schedd, and this run must not overwrite the letters of that one.
sent=$((10#$(date +%s) % 1000000 * 100))
for ((step = 1; step <= $3; step++)); do
  if grep -qsx suspend _dcapi_system_messages/command.*; then
    post _dcapi_system_messages acknowledge suspending
    exit 0
  fi
  post _dcapi_client_messages message "$job/$$/$step" && note sent "$key" "$job/$$/$step"
  sleep 0.2 9>&-
done
echo "$key" >out
exit "$4"
