#!/bin/bash
# job.sh LEDGER KEY STEPS EXIT: a client that records, outside its unit, each start, message and end.
ledger=$1 key=$2
job=${_DCAPI_JOB##*/}
[[ $job ]] || job=$(awk '$1 == "ClusterId" { c = $3 } $1 == "ProcId" { p = $3 } END { print c "." p }' "$_CONDOR_JOB_AD")
bundle=$(grep -zx 'bundle-.*' "/proc/$PPID/cmdline" | tr -d '\0')
note() { echo "$1 $key $job/$$ ${*:2}" >>"$ledger/jobs"; }
tick() { now=$((${EPOCHREALTIME/[.,]/} / 1000)); }
post() { mkdir -p "$1" && printf %s "$3" >"$1/creating" && mv "$1/creating" "$1/$2.$((++sent))"; }

tick
note start "$now" "$PPID" "$bundle"
exec 9>>"$ledger/alive/$key"
flock -n 9 || note overlap "$(tail -n 1 "$ledger/alive/$key")"
echo "$job" >&9
# HTCondor may run a job again after losing its schedd, and this run must not overwrite the letters of that one.
sent=$((now / 10 % 100000000 * 10))
for ((step = 1; step <= $3; step++)); do
  if grep -qsx suspend _dcapi_system_messages/command.*; then
    post _dcapi_system_messages acknowledge suspending
    exit 0
  fi
  post _dcapi_client_messages message "$job/$$/$step" && note sent "$step"
  sleep 0.2 9>&-
done
echo "$key" >out
tick
note end "$now"
exit "$4"
