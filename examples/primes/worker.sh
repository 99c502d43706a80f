#!/bin/sh
# Writes the primes from $1 to $2.
seq "$1" "$2" | factor | awk 'NF == 2 { print $2 }' >primes.txt
