#!/bin/sh
# Counts to $1, a step a second, and checkpoints when it is asked to suspend.
step=0
if saved=$(dcapi client last-checkpoint); then step=$(cat "$saved"); fi
while [ "$step" -lt "$1" ]; do
  if dcapi client suspending; then
    echo "$step" >state && dcapi client checkpoint state
    dcapi client suspend && exit
  fi
  step=$((step + 1))
  echo "step $step"
  dcapi client send "step $step"
  sleep 1
done
