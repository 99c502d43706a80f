# The steps of one execution.

dc_program=$_DCAPI_PROGRAM dc_job=$_DCAPI_JOB_ID dc_uploads=''
dc_read_plan "$_DCAPI_PLAN"
dc_remote=$dc_sandbox
unset _DCAPI_PLAN _DCAPI_PROGRAM _DCAPI_JOB_ID _DCAPI_CPUS

for dc_entry in HUP INT QUIT TERM USR1 USR2; do
  # shellcheck disable=SC2064
  trap "dc_forward $dc_entry" "$dc_entry"
done
read -r dc_began _ </proc/uptime
dc_mark=$$-${dc_began%.*}${dc_began#*.}
exec 7>&1 8>&2 9<&0
dc_own_stderr=''
[ ! dc_stderr.txt -ef "/proc/$$/fd/8" ] || dc_own_stderr=yes
if [ -n "$dc_sandbox" ]; then dc_enter_sandbox; else dc_enter_unit unknown || exit 0; fi
dc_before
[ -z "$dc_extras" ] || dc_take_extras
[ -z "$dc_sandbox" ] || dc_take_carry || dc_fail layout

dc_saved_state='' dc_saver='' dc_evicted=''
if [ -n "$dc_saved_file" ]; then dc_restore_checkpoint && dc_saved_state=$(dc_stamp_checkpoint); fi

dc_relay=''
if [ -z "$dc_failed$dc_signalled" ]; then
  if [ -n "$dc_sandbox" ] && command -v bash >/dev/null && mkfifo ../_dcapi_relay/end; then
    # The job may read a message, or replace the checkpoint, before the relay has started.
    for dc_entry in "$dc_inbox"/message.* "$dc_system"/command.*; do
      [ ! -e "$dc_entry" ] || printf '%s\n' "$dc_entry"
    done >../_dcapi_relay/arrived
    [ ! -f "$dc_checkpoint" ] || ln -- "$dc_checkpoint" ../_dcapi_relay/checkpoint.sent
    dc_each_output dc_print >../_dcapi_relay/outputs
    bash -p "../$dc_relay_file" "$dc_attempt" "$dc_returned" "$dc_inbox" "$dc_outbox" "$dc_subresults" "$dc_system" \
      "$dc_checkpoint" 4<>../_dcapi_relay/end </dev/null >/dev/null 2>&1 7>&- 8>&- 9>&- &
    dc_relay=$!
  fi
  while :; do
    dc_run "$@"
    read -r dc_now _ </proc/uptime
    # A carrier that ends well has seen to its members' processes.
    [ -n "$dc_carrier" ] && [ "$dc_status" = 0 ] || dc_end_processes
    dc_pid='' && dc_save_after_exit || break
    true >"$dc_record"
  done
  [ -w . ] || chmod u+rwx .
  if [ -n "$dc_relay" ]; then
    # The pipe stays open, because the relay may not have opened it yet.
    exec 4<>../_dcapi_relay/end
    echo "${dc_signalled:-no}" >&4
    while kill -0 "$dc_relay" 2>/dev/null; do wait "$dc_relay"; done
  fi
  dc_check_disk
  dc_check_results
fi
[ -z "$dc_uploads" ] || dc_offer_uploads
if [ -n "$dc_sandbox" ]; then dc_return_files; else dc_drop_copies; fi
dc_write_record

# The scheduler sees the program's own exit status, so that a site's or a user's policy works as it would without us.
if [ -n "$dc_killed" ]; then
  trap - HUP INT QUIT TERM USR1 USR2
  # shellcheck disable=SC3045
  ulimit -c 0
  # bash ignores SIGQUIT, so it first becomes a program that does not.
  (sleep 0.1 && kill "-$((dc_status - 128))" $$) &
  exec sleep 10
fi
exit "$dc_status"
