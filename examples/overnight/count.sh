#!/bin/sh
# Counts, a step a second, until it is sent "stop". It checkpoints when it is asked to suspend.
step=0
if saved=$(dcapi client last-checkpoint); then step=$(cat "$saved"); fi
while :; do
  step=$((step + 1))
  echo "step $step"
  dcapi client send "step $step"
  [ "$(dcapi client receive)" = stop ] && exit
  if dcapi client suspending; then
    echo "$step" >state && dcapi client checkpoint state
    dcapi client suspend && exit
  fi
  sleep 1
done
