# The worker, which runs the members of a bundle one after the other. It starts no process but the member's program,
# unless there are files to copy. It leads a process group, so a member that signals its own group reaches no further.
#
# Descriptor 5 appends to the bundle's events, which model/bundle-log.ts reads.

# storage/bundles.ts writes the requests. Each has how to stop, "all" or "waiting", and the members' numbers.
dc_read_stops() {
  while [ -e "$dc_bundle/_dcapi_stop.$dc_next_stop" ]; do
    read -r dc_how dc_entry <"$dc_bundle/_dcapi_stop.$dc_next_stop" || return
    for dc_entry in $dc_entry; do eval "dc_pass_$dc_entry=1 dc_stop_${dc_how}_$dc_entry=1"; done
    [ -z "$dc_carrier" ] || echo "seen $dc_next_stop ." >&5
    dc_next_stop=$((dc_next_stop + 1))
  done
}

# In the foreground, the program keeps SIGINT and SIGQUIT. The shell prints a line if a signal has killed it.
dc_run_member() {
  (
    exec 2>&8 3<&- 5>&- 6>&- 7>&- 8>&- 9<"$dc_record"
    [ -z "$dc_stdin" ] || exec <"./$dc_stdin"
    PATH=$dc_path _DCAPI_RUN=$dc_mark
    dc_exec_member "$dc_program" "$@"
  )
  dc_status=$?
}

# The member's own variables, which may include those for threads.
dc_export() {
  unset OMP_THREAD_LIMIT
  # shellcheck disable=SC2163
  export "$@"
  [ -z "$dc_cpus" ] || dc_limit_threads
}

dc_empty_temporary() {
  for dc_entry in "$dc_temporary"/* "$dc_temporary"/.[!.]* "$dc_temporary"/..?*; do
    if dc_exists "$dc_entry" || [ ! -w "$dc_temporary" ]; then dc_remove "$dc_temporary" && mkdir "$dc_temporary" && return; fi
  done
}

# What will not be sent goes at once, since it may have filled the disk.
dc_free_disk() {
  for dc_entry in * .[!.]* ..?*; do
    dc_exists "$dc_entry" && ! dc_is_ours "$dc_entry" || continue
    case $dc_newline$dc_outputs in *"$dc_newline$dc_entry$dc_newline"* | *"$dc_newline$dc_entry/"*) ;; *) set -- "$@" "./$dc_entry" ;; esac
  done
  [ $# = 0 ] || dc_remove "$@"
}

# NUMBER. No further member starts until this one's result is safe from an eviction.
dc_await_upload() {
  echo >&6
  while read -r dc_entry <&3; do [ "$dc_entry" != "$1" ] || return 0; done
  exit 125
}

# HTCondor kills a job's processes one by one, and may get to a member first. That is no end of the member's own, so a
# SIGKILL is recorded only by a shell that outlives it.
dc_outlive_kill() { [ "$dc_status" != 137 ] || sleep 0.5; }

dc_execute_member() {
  command exec 2>dc_stderr.txt 8>&2 || dc_fail layout
  dc_before
  if [ -z "$dc_failed$dc_signalled$dc_leaving" ]; then
    dc_run_member "$@" 2>>"$dc_record"
    read -r dc_now _ </proc/uptime
    echo "ran $dc_index ." >&5
    [ "$dc_status" -le 128 ] || [ ! -s "$dc_record" ] || dc_killed=yes
    dc_end_processes
    dc_oldest=${dc_newest:-0}
    dc_outlive_kill
    # It was evicted, and starts over when the bundle does.
    [ -z "$dc_leaving" ] || [ -z "$dc_signalled" ] || exit 0
    dc_check_results
  elif [ -n "$dc_leaving" ]; then
    exit 0
  fi
  if [ -z "$dc_remote" ]; then
    dc_drop_copies
    dc_write_record
  else
    [ -z "$dc_compared" ] || (export LC_ALL=C && dc_prune_outputs)
    dc_write_record || { dc_outputs='' && true >dc_stdout.txt; }
    dc_free_disk
  fi
  [ -z "$dc_temporary" ] || dc_empty_temporary
}

# The paths to the requests and to the members lead through the carrier. A dead one still takes signals for a while.
dc_has_carrier() { [ -d "$dc_bundle" ]; }

# NUMBER DIRECTORY TIME_LIMIT PLAN ARGUMENT... The file of members has a call for each.
dc_member() {
  eval "[ -z \"\$dc_pass_$1\" ]" || return 0
  read -r dc_began _ </proc/uptime
  [ -z "$dc_leaving" ] && dc_has_carrier || exit 0
  [ -z "$dc_index" ] || [ "${dc_began%.*}" -lt "$dc_until" ] || exit 0
  dc_index=$1 dc_now=$dc_began dc_mark=$dc_bundle_mark.$1.
  # This comes before the look at the requests. So a request that is seen earlier in the events is always obeyed.
  echo "start $1 $dc_began $3 ." >&5 || exit 125
  dc_read_stops
  dc_has_carrier || exit 0
  eval "[ -z \"\$dc_pass_$1\" ]" || { echo "skip $1 ." >&5 && return; }
  dc_read_plan "$4"
  if cd -P "$dc_home/$2" 2>/dev/null; then
    shift 4
    unset OLDPWD
    if dc_enter_unit; then dc_execute_member "$@"; else dc_status=0; fi
  else
    dc_has_carrier || exit 0
  fi
  times >&5
  echo "end $dc_index $dc_status ${dc_killed:-no} $dc_now ." >&5 || exit 125
  [ -z "$dc_remote" ] || dc_await_upload "$dc_index"
}

dc_work() {
  trap 'dc_signalled=yes' HUP INT QUIT TERM USR1 USR2
  trap 'dc_leaving=yes' VTALRM
  trap 'kill -s USR1 "$PPID"' EXIT
  dc_leaving='' dc_index='' dc_carrier='' dc_group=$$ dc_oldest=$$ dc_own_stderr=yes dc_option=--
  # These paths hold even if the instance is moved meanwhile.
  dc_bundle=/proc/$PPID/cwd dc_home=/proc/$PPID/cwd/../..
  [ -z "$dc_remote" ] || dc_home=$PWD
  eval "$(sed -n 's/^end \([0-9]*\) .* \.$/dc_pass_\1=1/p' _dcapi_events)"
  echo 'worker .' >&5
  # shellcheck source=/dev/null
  . ./_dcapi_members
}
