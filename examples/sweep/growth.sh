#!/bin/sh
awk -v rate="$1" -v years="$2" 'BEGIN { printf "%.2f\n", 100 * (1 + rate) ^ years }' >value.txt
