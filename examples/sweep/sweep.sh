#!/bin/sh
# A unit for each row of a table. Running it again starts only the rows that are new.
set -e
cd "$(dirname "$0")"
dcapi run --each rows.csv --tag growth --out value.txt --collect results -- ./growth.sh '{rate}' '{years}' >/dev/null
grep . results/*/value.txt
