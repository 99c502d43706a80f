#!/bin/sh
# The model's job: job.sh ROW [--data=]FILE. It is as untidy as a real one, and its output shows all that it saw.
row=$1 data=${2#--data=}
edition=@EDITION@
report() {
  echo "$1 row=$row code=$edition $(cat params table tree/deep/leaf "$data" | xargs) tree=$(ls tree | xargs)" >>out.txt
}

echo "start $row $$" >>"$LEDGER/jobs"
report first
echo x >>scratch
echo edited >>params
echo edited >>tree/deep/leaf
echo x >"tree/made.$(ls tree | wc -l)"
if [ "${0##*/}" = sim ]; then
  cksum <"$0" >>out.txt
  { chmod u+w "$0" && echo '# edited' >>"$0"; } 2>/dev/null
fi

until [ -e "$LEDGER/gate" ] || [ ! -d "$LEDGER" ]; do sleep 0.05; done

report second
cat scratch >>out.txt
rm "$LEDGER/fail.$row" 2>/dev/null && exit 7
echo "done $row $$" >>"$LEDGER/jobs"
exit 0
