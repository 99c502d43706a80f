#!/bin/sh
# The model's job: job.sh ROW [--data=]FILE. It is as untidy as a real one, and its output shows all that it saw.
row=$1 data=${2#--data=}
edition=@EDITION@
report() {
  echo "$1 row=$row code=$edition $(cat params table tree/deep/leaf "$data" | xargs) tree=$(ls tree | xargs)" >>out.txt
}

# A directory is named after its unit, except for the sandbox of a job that has no bundle.
unit=${PWD##*/}
if [ -n "$_CONDOR_JOB_AD" ] && ! grep -qa _dcapi_bundle_ "/proc/$PPID/cmdline"; then
  unit=$(sed -n 's|^OrigIwd = ".*/\(.*\)"$|\1|p' "$_CONDOR_JOB_AD")
fi
note() { echo "$1 $row $$ $PPID $unit" >>"$LEDGER/jobs"; }

note start
grep -qa _dcapi_bundle_ "/proc/$PPID/cmdline" && note member
exec 6>>"$LEDGER/alive.$unit"
flock -n 6 || note overlap
report first
echo x >>scratch
echo edited >>params
echo edited >>tree/deep/leaf
echo x >"tree/made.$(ls tree | wc -l)"
if [ "${0##*/}" = sim ]; then
  cksum <"$0" >>out.txt
  { chmod u+w "$0" && echo '# edited' >>"$0"; } 2>/dev/null
fi

until [ -e "$LEDGER/gate" ] || [ -e "$LEDGER/pass.$$" ] || [ ! -d "$LEDGER" ]; do sleep 0.05 6>&-; done

report second
cat scratch >>out.txt
rm "$LEDGER/fail.$row" 2>/dev/null && exit 7
note "done"
exit 0
