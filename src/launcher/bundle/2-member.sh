# The worker, which runs the members of a bundle one after the other. It starts no process but the member's program,
# unless there are files to copy. It leads a process group, so a member that signals its own group reaches no further.
#
# Descriptor 5 appends to the bundle's events, which model/bundle-log.ts reads. Descriptor 9 is the members' probe.

# storage/bundles.ts writes the requests. Each has how to stop, "all" or "waiting", and the members' numbers.
dc_read_stops() {
  while [ -e "$dc_bundle/_dcapi_stop.$dc_next_stop" ]; do
    read -r dc_how dc_entry <"$dc_bundle/_dcapi_stop.$dc_next_stop" || return
    for dc_entry in $dc_entry; do eval "dc_pass_$dc_entry=1 dc_stop_${dc_how}_$dc_entry=1"; done
    [ -z "$dc_carrier" ] || echo "seen $dc_next_stop ." >&5
    dc_next_stop=$((dc_next_stop + 1)) dc_any_passed=yes
  done
}

# The carrier has given the directory a time in the future, which lasts only until a member uses it.
dc_empty_temporary() {
  [ "$dc_temporary" -nt "$dc_temporary.mark" ] && [ -w "$dc_temporary" ] && [ -e "$dc_temporary.mark" ] && return
  dc_quick=''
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

# Whether a member that has no files of its own has left nothing to mend or to note.
dc_left_nothing() {
  [ "$dc_bare$dc_notes$dc_remote" = 1 ] && [ -w . ] && [ dc_stdout.txt -ef "/proc/$$/fd/7" ] && [ dc_stderr.txt -ef "/proc/$$/fd/8" ] &&
    ! dc_has_boxes
}

# ARGUMENT... Sets dc_how to "routine" if the end event says all that the record would.
dc_execute_member() {
  [ -n "$dc_first" ] || true >dc_stderr.txt
  command exec 2>>dc_stderr.txt 8>&2 || dc_fail layout
  dc_before
  if [ -z "$dc_failed$dc_signalled$dc_leaving" ]; then
    dc_run_member "$@"
    # It was evicted, and starts over when the bundle does.
    [ -z "$dc_leaving" ] || [ -z "$dc_signalled" ] || exit 0
    dc_check_disk
    dc_left_nothing && dc_how=routine && return
    [ -z "$dc_quick" ] || dc_slow_down
    dc_check_results
  elif [ -n "$dc_leaving" ]; then
    exit 0
  fi
  if [ -z "$dc_remote" ]; then
    dc_drop_copies
    if [ -z "$dc_notes" ]; then dc_how=routine; else dc_write_record; fi
  else
    [ -z "$dc_compared" ] || (export LC_ALL=C && dc_prune_outputs)
    dc_write_record || { dc_outputs='' && true >dc_stdout.txt; }
    dc_free_disk
    [ -n "$dc_notes$dc_outputs" ] || dc_how=routine
  fi
}

# The paths to the requests and to the members lead through the carrier. A dead one still takes signals for a while.
dc_has_carrier() { [ -d "$dc_bundle" ]; }

# NUMBER. Whether the member has ended or must not run. If not, dc_again tells whether it has started before.
dc_is_passed() { eval "dc_again=\$dc_again_$1 && [ -n \"\$dc_pass_$1\" ]"; }

# NUMBER DIRECTORY TIME_LIMIT PLAN ARGUMENT... The file of members has a call for each.
dc_member() {
  dc_again=''
  [ -z "$dc_any_passed" ] || ! dc_is_passed "$1" || return 0
  if [ -n "$dc_quick" ]; then dc_began=$dc_now dc_quick=''; else read -r dc_began _ </proc/uptime; fi
  [ -z "$dc_leaving" ] && dc_has_carrier || exit 0
  [ -z "$dc_index" ] || [ "${dc_began%.*}" -lt "$dc_until" ] || exit 0
  dc_index=$1 dc_limit=$3 dc_now=$dc_began dc_mark=$dc_bundle_mark.$1.
  # This comes before the look at the requests. So a request that is seen earlier in the events is always obeyed.
  echo "start $1 $dc_began $3 ." >&5 || exit 125
  dc_read_stops
  [ -z "$dc_any_passed" ] || ! dc_is_passed "$1" || { echo "skip $1 ." >&5 && return; }
  dc_read_plan "$4"
  dc_how=recorded
  # This also shows that the carrier was alive for the look at the requests.
  if cd -P "$dc_members/$2" 2>&-; then
    shift 4
    unset OLDPWD
    [ ! -e dc_stdout.txt ] || dc_again=again
    if dc_enter_unit "${dc_again:-fresh}"; then dc_execute_member "$@"; else dc_status=0; fi
    [ -z "$dc_temporary" ] || dc_empty_temporary
  else
    dc_has_carrier || exit 0
  fi
  {
    # CPU time is counted in the clock's steps.
    [ "$dc_quick:$dc_now" = "yes:$dc_began" ] || times
    echo "end $dc_index $dc_status ${dc_killed:-no} $dc_now $dc_how ."
  } >&5 || exit 125
  [ -z "$dc_remote" ] || dc_await_upload "$dc_index"
}

dc_work() {
  trap 'dc_signalled=yes' HUP INT QUIT TERM USR1 USR2
  trap 'dc_leaving=yes' VTALRM
  trap 'kill -s USR1 "$PPID"' EXIT
  dc_leaving='' dc_index='' dc_carrier='' dc_group=$$ dc_oldest=$$ dc_own_stderr=yes dc_option=-- dc_any_passed=''
  dc_counted_at='' dc_quick=''
  # These paths hold even if the instance is moved meanwhile.
  dc_bundle=/proc/$PPID/cwd dc_members=/proc/$PPID/cwd/../.. dc_probe=/proc/$$/fd/9
  dc_home=$dc_members
  [ -z "$dc_remote" ] || dc_home=$PWD dc_members=$dc_bundle
  true >_dcapi_probe && exec 9<_dcapi_probe || exit 125
  eval "$(sed -n 's/^end \([0-9]*\) .* \.$/dc_pass_\1=1/p; s/^start \([0-9]*\) .*/dc_again_\1=again dc_any_passed=yes/p' _dcapi_events)"
  dc_find_shortcuts
  echo 'worker .' >&5
  # shellcheck source=/dev/null
  . ./_dcapi_members
}
