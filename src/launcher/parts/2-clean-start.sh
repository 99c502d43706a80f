# A clean start: enters the job's directory, and sets aside what an earlier execution left.

# Only the last interrupted execution is kept, so that evictions do not fill the disk.
dc_set_aside() {
  dc_aside=''
  for dc_entry in * .[!.]* ..?*; do
    dc_exists "$dc_entry" || continue
    case $dc_entry in "$dc_laid" | "$dc_checkpoint" | "${dc_checkpoint%finished.txt}creating.txt") ;; *) dc_is_ours "$dc_entry" && continue ;; esac
    if [ -z "$dc_aside" ]; then
      dc_aside=../$dc_unit.attempts/interrupted
      dc_remove "$dc_aside" && mkdir -p "$dc_aside" || return
    fi
    dc_move "./$dc_entry" "$dc_aside/" || return
  done
}

# Fails if this very job has succeeded already. HTCondor starts a job again if the schedd dies, or a hold comes, just as
# it ends. Its result stands.
dc_look_back() {
  dc_ended=''
  if [ -e "$dc_record" ]; then
    dc_first=''
    while read -r dc_entry; do
      [ "$dc_entry" != "complete $dc_job" ] || return
      [ "$dc_entry" = dropped ] && dc_ended=yes
    done <"$dc_record"
    true >"$dc_record"
  fi
  if [ -e "$dc_checkpoint" ] || { [ -n "$dc_resume" ] && [ -n "$dc_first" ]; }; then dc_continues=yes; fi
  [ -z "$dc_ended" ] || dc_continues=''
}

# fresh | again | unknown, which is what is known of earlier executions. Fails as dc_look_back does.
dc_enter_unit() {
  dc_unit=${PWD##*/} dc_store=../../store dc_first=yes
  dc_record=../$dc_unit.run
  case $1 in
  again) dc_first='' && dc_look_back ;;
  unknown) dc_look_back ;;
  esac || return
  # The probe stays empty until the program has ended, when writing it shows whether the disk has filled up. The program
  # gets it as descriptor 9, which marks its processes. The members of a bundle share one, and any other job uses its record.
  true >"${dc_probe:=$dc_record}" || exit 125
  [ -z "$dc_own_stdout" ] || command exec >dc_stdout.txt 7>&1 || dc_fail layout
  [ -n "$dc_continues$dc_first" ] || dc_set_aside || dc_fail layout
}

# The job gets a directory below HTCondor's, where it can neither see nor delete the files of HTCondor and the relay.
dc_enter_sandbox() {
  dc_laid=../_dcapi_laid dc_store=.. dc_record=../_dcapi_back/_dcapi_run dc_returned=../_dcapi_back/_dcapi_returned.$dc_mark
  dc_probe=$dc_record
  mkdir -p _dcapi_work _dcapi_relay "_dcapi_back/_dcapi_returned.$dc_mark/files" && cd _dcapi_work || exit 125
  mv -- "../$dc_inbox" "../$dc_system" .
  if [ -n "$dc_resume" ] || [ -e "../$dc_checkpoint" ] || [ -e "../_dcapi_carry/$dc_checkpoint" ]; then dc_continues=yes; fi
  # An old client copies these when it suspends itself.
  ln -s "$(readlink "/proc/$$/fd/7")" dc_stdout.txt
  ln -s "$(readlink "/proc/$$/fd/8")" dc_stderr.txt
  cp -P dc_stdout.txt dc_stderr.txt ../_dcapi_relay/
}

# What a submit template has transferred. HTCondor's own files, and credentials, stay where the environment says.
dc_take_extras() {
  for dc_entry in ../*; do
    case ${dc_entry#../} in _dcapi_* | _condor_* | condor_exec.exe | tmp | var | ????????????????????????????????[-.]*) continue ;; esac
    [ "$dc_entry" -ef "$X509_USER_PROXY" ] || dc_exists "${dc_entry#../}" || dc_move "$dc_entry" .
  done
}

# What a job continues with replaces files of the same names, and joins directories.
dc_overlay() {
  if [ -d "$1" ] && [ -d "${1##*/}" ]; then cp -Rpf -- "$1" .; else dc_move "$1" .; fi || dc_fail layout
}

# The relay's copy of the checkpoint, and of the outputs as they were then, is newer than all else.
dc_take_carry() {
  [ -e "../_dcapi_carry/$dc_checkpoint" ] || return 0
  for dc_entry in ../_dcapi_carry/* ../_dcapi_carry/.[!.]*; do
    [ -e "$dc_entry" ] || continue
    case $dc_entry in */_dcapi_saved.*) ;; *) dc_overlay "$dc_entry" ;; esac
  done
}
