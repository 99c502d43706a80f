#!/bin/sh
# Starts every execution of a unit, on every back end: it clears the directory, lays out the submitted files, runs the
# program, ends what the program left running, checks the outputs, and records how it went.
#
# $_DCAPI_PLAN is shell code from plan.ts. It sets the variables below, and defines dc_before, dc_after and dc_exec,
# which call the functions of this file. storage/run-record.ts reads the record. Every name starts with dc_, so that
# none is a variable of the job's. Starting a process costs as much as a short job, so builtins do most of the work.
# shellcheck disable=SC2015,SC2317,SC3013 # The plan calls functions. Every Linux shell has test -ef, -nt and -ot.

dc_path=$PATH PATH=/usr/bin:/bin:$PATH
dc_sandbox='' dc_own_stdout='' dc_user_log='' dc_relay_file='' dc_attempt='' dc_resume='' dc_stdin='' dc_everything='' dc_extras=''
dc_program=$_DCAPI_PROGRAM dc_job=$_DCAPI_JOB_ID
dc_checkpoint=_dcapi_checkpoint_finished.txt dc_log=dc_clientlog.txt dc_saved=_dcapi_saved_output
dc_inbox=_dcapi_master_messages dc_outbox=_dcapi_client_messages
dc_subresults=_dcapi_client_subresults dc_system=_dcapi_system_messages
dc_save_code='' dc_save_signal='' dc_saved_file=''
dc_newline='
'
dc_notes='' dc_failed='' dc_signalled='' dc_pid='' dc_continues='' dc_copies='' dc_compared='' dc_laid=_dcapi_laid
dc_is_renamed() { false; }
dc_before() { :; }
dc_after() { :; }
dc_drop() { :; }
dc_each_output() { :; }
dc_each_checkpoint() { :; }
dc_exec() { exec env "$dc_option" "$@"; }
eval "$_DCAPI_PLAN"
dc_cpus=${_DCAPI_CPUS:-$CUBACORES}
unset _DCAPI_PLAN _DCAPI_PROGRAM _DCAPI_JOB_ID _DCAPI_CPUS

dc_note() { dc_notes=$dc_notes$*$dc_newline; }
dc_fail() { dc_note "$@" && dc_failed=yes; }
dc_exists() { [ -e "$1" ] || [ -L "$1" ]; }
dc_remove() { rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwX -- "$@" 2>/dev/null; rm -rf -- "$@"; }; }

# Moving a directory rewrites its "..", so it must be writable.
dc_move() {
  if [ -d "$1" ] && [ ! -L "$1" ] && [ ! -w "$1" ]; then chmod u+w -- "$1"; fi
  mv -f -- "$1" "$2"
}

dc_is_ours() {
  case $1 in .dcapi | _dcapi_* | dc_stdout.txt | dc_stderr.txt | dc_serialized.txt | "$dc_log") return ;; esac
  # A submit template may have given stdout, stderr and a log other names.
  [ "$1" -ef "/proc/$$/fd/7" ] || [ "$1" -ef "/proc/$$/fd/8" ] || [ "$1" = "$dc_user_log" ] || dc_is_renamed "$1"
}

# --- a clean start ---------------------------------------------------------------------------------------------------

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

dc_enter_unit() {
  dc_unit=${PWD##*/} dc_store=../../store
  dc_record=../$dc_unit.run
  dc_ended='' dc_first=yes
  [ ! -e "$dc_record" ] || dc_first=''
  if [ -s "$dc_record" ]; then
    while read -r dc_entry; do
      # HTCondor starts a job again if the schedd dies, or a hold comes, just as it ends. Its result stands.
      [ "$dc_entry" = "complete $dc_job" ] && exit 0
      [ "$dc_entry" = dropped ] && dc_ended=yes
    done <"$dc_record"
  fi
  if [ -e "$dc_checkpoint" ] || { [ -n "$dc_resume" ] && [ -n "$dc_first" ]; }; then dc_continues=yes; fi
  [ -z "$dc_ended" ] || dc_continues=''
  # The record stays empty until the end, when writing it shows whether the disk has filled up.
  true >"$dc_record" || exit 125
  [ -z "$dc_own_stdout" ] || exec >dc_stdout.txt 7>&1
  [ -n "$dc_continues$dc_first" ] || dc_set_aside || dc_fail layout
}

# The job gets a directory below HTCondor's, where it can neither see nor delete the files of HTCondor and the relay.
dc_enter_sandbox() {
  dc_laid=../_dcapi_laid dc_store=.. dc_record=../_dcapi_back/_dcapi_run dc_returned=../_dcapi_back/_dcapi_returned.$dc_mark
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

# --- laying out files: NAME SOURCE… ----------------------------------------------------------------------------------

# A job that continues in its own directory keeps its files as it left them. Otherwise an input replaces a project's file.
dc_wants() {
  if dc_exists "$1"; then
    [ -z "$dc_continues" ] || [ -n "$dc_sandbox" ] || return
    dc_remove "$1"
  fi
  case $1 in */*) dc_folder "${1%/*}" ;; esac
}

dc_folder() { [ -d "$1" ] || mkdir -p -- "$1" || dc_fail layout; }

dc_project() {
  [ -z "$dc_sandbox" ] && [ -n "$dc_continues" ] && [ -e "$dc_laid" ] && return
  tar -xpof "$dc_store/$1" || dc_fail layout
}

dc_config() {
  while IFS= read -r dc_entry; do printf '%s\n' "$dc_entry"; done <"$dc_store/$1" >_dcapi_configfile.txt || dc_fail layout
}

dc_copy() { ! dc_wants "$1" || cp -p -- "$dc_store/$2" "./$1" || dc_fail layout; }
dc_link() { ! dc_wants "$1" || ln -s -- "$2" "./$1" || dc_fail layout; }
dc_arrived() { ! dc_wants "$1" || dc_move "../$2" "./$1" || dc_fail layout; }
dc_fetched() { if [ -e "../$2" ]; then dc_arrived "$@"; else dc_arrived "$1" "${2%%\?*}"; fi; }

dc_unpack() {
  dc_wants "$1" || return 0
  { mkdir -- "$1" && tar -xpof "$dc_store/$2" -C "./$1"; } || dc_fail layout
}

# NAME SNAPSHOT mv|cp MODE [TIME]. HTCondor transfers no modification times.
dc_receive() {
  dc_wants "$1" || return 0
  { "$3" -- "../$2" "./$1" && chmod "$4" "./$1"; } || dc_fail layout
  [ -z "$5" ] || touch -d "@$5" "./$1" 2>/dev/null || touch -d "@${5%.*}" "./$1"
}

# --- files used in place ---------------------------------------------------------------------------------------------

# These two must agree with storage/digests.ts and the caches in model/work.ts.
dc_each_file() {
  dc_entry=$1 && shift
  (cd -- "$dc_entry" && find -L . \( -name __pycache__ -o -name '.*_cache' -o -name .ipynb_checkpoints -o -name .DS_Store \
    -o -name '.#*' -o -name '.*.sw[op]' -o -name '.nfs*' \) -prune -o -type f -exec "$@" {} +) | LC_ALL=C sort | sha256sum
}

dc_read_stamp() {
  if [ -d "$1" ]; then
    dc_stamp=$(dc_each_file "$1" stat -Lc '%s,%.9Y,%.9Z %n' 2>/dev/null | cut -c -32)
  else
    dc_stamp=$(stat -Lc %s,%.9Y,%.9Z -- "$1" 2>/dev/null) || dc_stamp=absent
  fi
}

dc_read_digest() {
  if [ -d "$1" ]; then dc_digest=$(dc_each_file "$1" sha256sum); else dc_digest=$(sha256sum <"$1"); fi 2>/dev/null
  dc_digest=${dc_digest%"${dc_digest#????????????????????????????????}"}
}

# NUMBER PATH STAMP DIGEST. Equal time stamps spare reading the file.
dc_check() {
  dc_read_stamp "$2"
  eval "dc_stamp_$1=\$dc_stamp"
  [ "$dc_stamp" = "$3" ] && return
  # Without a shared file system, a path may simply not exist here. The job will say so if it needs the file.
  [ "$dc_stamp" = absent ] && [ -n "$dc_sandbox" ] && return
  dc_read_digest "$2"
  [ "$dc_digest" = "$4" ] || dc_fail changed "$1"
}

# NUMBER PATH. The job may have read the file at any moment, so an edit that was undone counts too.
dc_check_again() {
  dc_read_stamp "$2"
  eval "dc_entry=\$dc_stamp_$1"
  [ "${dc_stamp%,*}" = "${dc_entry%,*}" ] || dc_fail changed "$1"
}

# NUMBER PATH STAMP DIGEST. An argument may name a file that the job writes, so a change is only recorded.
dc_argument() {
  dc_read_stamp "$2"
  if [ "$dc_stamp" = "$3" ]; then
    dc_digest=$4
  elif [ ! -f "$2" ]; then
    dc_digest=absent
  elif [ "${dc_stamp%%,*}" -gt 268435456 ]; then
    dc_digest=${dc_stamp%,*}
  else
    dc_read_digest "$2"
  fi
  eval "dc_stamp_$1=\$dc_stamp dc_digest_$1=\$dc_digest"
}

dc_argument_again() {
  dc_read_stamp "$2"
  eval "dc_entry=\$dc_stamp_$1 dc_digest=\$dc_digest_$1"
  if [ "${dc_stamp%,*}" = "${dc_entry%,*}" ]; then
    [ "$dc_stamp" = absent ] && [ -n "$dc_sandbox" ] && return
    dc_change=none
  elif [ "$dc_entry" = absent ]; then
    dc_change=created
  else
    dc_change=rewritten
    case $(head -c "${dc_entry%%,*}" -- "$2" 2>/dev/null | sha256sum) in "$dc_digest"*)
      [ "${dc_stamp%%,*}" = "${dc_entry%%,*}" ] || dc_change=appended ;;
    esac
  fi
  dc_note argument "$1" "${dc_digest:-unknown}" "$dc_change" "${dc_stamp%,*}"
}

# --- checkpoints of programs that know nothing of dcapi ---------------------------------------------------------------

# A checkpoint is one archive, of the checkpoint files with the outputs and stdout as they were then. It gets its name by
# a rename, and the relay uploads it in the same way, so one that is half written never replaces a whole one.

dc_stamp_checkpoint() {
  dc_each_checkpoint dc_print_matches | while IFS= read -r dc_name; do
    find "./$dc_name" ! -type d -exec stat -c '%s %y %i %n' {} +
  done 2>/dev/null
}

dc_is_being_written() {
  dc_entry=$(dc_each_checkpoint dc_print_matches | while IFS= read -r dc_name; do printf '%s/%s\n' "$(pwd -P)" "$dc_name"; done)
  find /proc/[0-9]*/fd -type l -perm -u+w -exec readlink {} + 2>/dev/null | grep -qF -e "$dc_entry"
}

# Fails if there is nothing new to save, or the files are changing. $1 names the temporary files.
dc_save() {
  dc_state=$(dc_stamp_checkpoint)
  [ -n "$dc_state" ] && [ "$dc_state" != "$dc_saved_state" ] || return
  [ "$1" = ended ] || { sleep 0.02 && ! dc_is_being_written; } || return
  mkdir -p "${dc_saved_file%/*}"
  { [ ! -f "/proc/$$/fd/7" ] || cat "/proc/$$/fd/7"; } >"_dcapi_stdout.$1"
  { dc_each_checkpoint dc_print_matches && dc_each_output dc_print_matches && echo "_dcapi_stdout.$1"; } | sort -u | sed 's|^|./|' |
    tar -cf "$dc_saved_file.$1" -T - 2>/dev/null
  # tar exits with 1 if an output has grown while it was read.
  dc_code=$?
  rm -f "_dcapi_stdout.$1"
  if [ "$dc_code" -le 1 ] && [ "$(dc_stamp_checkpoint)" = "$dc_state" ] && mv -f "$dc_saved_file.$1" "$dc_saved_file"; then
    dc_saved_state=$dc_state
  else
    rm -f "$dc_saved_file.$1" && return 1
  fi
}

dc_restore_checkpoint() {
  dc_entry=$dc_saved_file
  [ -z "$dc_sandbox" ] || dc_entry=../_dcapi_carry/${dc_saved_file##*/}
  [ -z "$dc_continues" ] && [ -e "$dc_entry" ] || return 0
  { tar -xpof "$dc_entry" && cat _dcapi_stdout.* >&7 && rm -f _dcapi_stdout.*; } || dc_fail layout
}

# An execute host can die without a warning. Saving takes at most about a tenth of the time.
dc_start_saving() {
  [ -z "$dc_save_code" ] || return 0
  (
    trap - TERM
    dc_pause=2
    while sleep "$dc_pause"; do
      read -r dc_from _ </proc/uptime
      if dc_save periodic; then dc_pause=5; else dc_pause=2; fi
      read -r dc_now _ </proc/uptime
      dc_pause=$((dc_pause + 10 * (${dc_now%.*} - ${dc_from%.*})))
    done
  ) >/dev/null 2>&1 &
  dc_saver=$!
}

dc_is_running() {
  read -r dc_entry <"/proc/$dc_pid/stat" && case ${dc_entry##*) } in Z*) false ;; esac
} 2>/dev/null

# Fails if the program is to end by itself, and so needs no SIGTERM.
dc_save_before_eviction() {
  [ -z "$dc_evicted" ] || return 0
  dc_evicted=yes
  [ -z "$dc_saver" ] || { kill -9 "$dc_saver" && wait "$dc_saver"; }
  if [ -z "$dc_save_signal" ]; then
    [ -n "$dc_save_code" ] || dc_save evicted || dc_save evicted || dc_save evicted || :
    return 0
  fi
  [ -n "$dc_save_code" ] || dc_save evicted
  dc_saved_state=$(dc_stamp_checkpoint)
  kill -s "$dc_save_signal" "$dc_pid"
  [ -z "$dc_save_code" ] || return
  while dc_is_running; do
    sleep 0.2
    dc_is_running && dc_save evicted && return 0
  done
  return 1
} 2>/dev/null

# Returns whether the program is to be started again.
dc_save_after_exit() {
  [ -n "$dc_saved_file" ] && [ -z "$dc_killed" ] || return
  if [ -z "$dc_save_code" ]; then
    # A program that has handled the signal has saved, or has left its last checkpoint alone.
    [ -z "$dc_evicted" ] || [ "$dc_status" -gt 128 ] || dc_save ended
    return 1
  fi
  [ "$dc_status" = "$dc_save_code" ] || return
  dc_save ended || [ -n "$dc_signalled" ] || { dc_fail unsaved && return 1; }
  [ -z "$dc_signalled" ]
}

# --- running ---------------------------------------------------------------------------------------------------------

dc_forward() {
  dc_signalled=yes dc_interrupted=yes
  if [ "$1" = TERM ] && [ -n "$dc_saved_file" ] && [ -n "$dc_pid" ]; then dc_save_before_eviction || return 0; fi
  [ -z "$dc_pid" ] || kill -s "$1" "$dc_pid" 2>/dev/null
}

# These are HTCondor's defaults. Its starter sets them in this order, but stops at the first that the job has set itself.
dc_limit_threads() {
  [ "${OMP_NUM_THREADS:-$dc_cpus}" != "$dc_cpus" ] || export OMP_THREAD_LIMIT="${OMP_THREAD_LIMIT-$dc_cpus}"
  for dc_entry in CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS \
    OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS; do
    eval "export $dc_entry=\"\${$dc_entry-\$dc_cpus}\""
  done
}

# A shell starts a background job with SIGINT and SIGQUIT ignored. bash can undo that, and for other shells env does.
dc_start() {
  (
    trap - INT QUIT
    [ -z "$dc_cpus" ] || dc_limit_threads
    [ -z "$dc_stdin" ] || exec <"./$dc_stdin"
    # env would take a program with "=" in its path for a variable.
    case $dc_program in *=*) set -- nice -n 0 "$dc_program" "$@" ;; *) set -- "$dc_program" "$@" ;; esac
    dc_exec "PATH=$dc_path" "_DCAPI_RUN=$dc_mark" "$@"
  ) <&9 >&7 2>&8 7>&- 8>&- 9<"$dc_record" &
  dc_pid=$!
  [ -z "$dc_signalled" ] || kill "$dc_pid"
  [ -z "$dc_saved_file" ] || dc_start_saving
  while dc_interrupted='' && wait "$dc_pid"; dc_status=$? && [ -n "$dc_interrupted" ]; do
    dc_last=$dc_status
  done
  # A signal can come just after the program has been reaped, and then a second wait knows nothing of it.
  if [ "$dc_status" = 127 ] && [ -n "$dc_last" ]; then dc_status=$dc_last; fi
  [ "$dc_status" -le 128 ] || [ -n "$BASH_VERSION" ] || jobs -l
}

# `wait` gives 137 both for exit 137 and for signal 9. What the shell prints about the job tells them apart.
dc_run() {
  dc_last='' dc_option=--default-signal=INT,QUIT dc_killed=''
  if [ -n "$BASH_VERSION" ]; then dc_option=-- && set -m; fi
  dc_start "$@" >>"$dc_record" 2>&1
  if [ "$dc_option" != -- ] && { [ "$dc_status" = 125 ] || [ "$dc_status" = 1 ]; } && ! env "$dc_option" true 2>/dev/null; then
    # This env is too old for the option, so the program has not run yet.
    dc_option=--
    true >"/proc/$$/fd/8" && exec 8>>"/proc/$$/fd/8"
    dc_start "$@" >>"$dc_record" 2>&1
  fi
  [ -z "$BASH_VERSION" ] || set +m
  [ -z "$dc_saver" ] || kill -9 "$dc_saver" 2>/dev/null
  [ "$dc_status" -gt 128 ] && while read -r dc_entry; do
    case $BASH_VERSION:$dc_entry in
    :*" $dc_pid "*Done\(*) ;;
    :*" $dc_pid "* | ?*:?*) dc_killed=yes ;;
    esac
  done <"$dc_record"
}

# A process can leave its session, close the files that it inherited, or clear its environment, but seldom does all.
dc_is_the_jobs() {
  [ "/proc/$1/fd/9" -ef "$dc_record" ] && return
  [ "$1" != $$ ] && [ ! "/proc/$1/fd/4" -ef ../_dcapi_relay/end ] && read -r dc_entry <"/proc/$1/comm" || return
  # A shell reads a byte at a time, so it spares itself the daemons that are starting other jobs.
  case $dc_entry in condor_s*) return 1 ;; esac
  read -r dc_entry <"/proc/$1/stat" || return
  # shellcheck disable=SC2086 # The fields are state, parent, group and session.
  set -- "$1" ${dc_entry##*) }
  [ "$2" != Z ] || return
  [ "$5" = $$ ] || [ "$4" = "$dc_pid" ] && return
  if [ -f "/proc/$$/fd/7" ] && [ "/proc/$1/fd/1" -ef "/proc/$$/fd/7" ]; then return 0; fi
  # Another launcher has this descriptor, and so have the processes of its job.
  [ ! -e "/proc/$1/fd/9" ] || [ "$3" = 1 ] || [ -n "$dc_thorough" ] || return
  while read -r dc_entry || [ -n "$dc_entry" ]; do
    case $dc_entry in *"_DCAPI_RUN=$dc_mark"*) return 0 ;; esac
    dc_entry=''
  done <"/proc/$1/environ"
  return 1
}

# After a short job, only the process ids that were handed out meanwhile need a look.
dc_end_processes() {
  [ "/proc/$$" -ef /proc/self ] || return 0
  dc_rounds=0 dc_thorough=''
  while [ $((dc_rounds += 1)) -le 100 ]; do
    read -r dc_now _ </proc/uptime
    read -r _ _ _ _ dc_newest </proc/loadavg
    set --
    dc_count=$((dc_newest - dc_pid))
    if [ $((${dc_now%.*} - ${dc_began%.*})) -gt 2 ] || [ "$dc_count" -lt 0 ] || [ "$dc_count" -gt 200 ]; then
      dc_thorough=yes && set -- /proc/[0-9]*
    else
      while [ $# -lt "$dc_count" ]; do set -- "$@" "/proc/$((dc_newest - $#))"; done
    fi
    dc_found=''
    for dc_process; do
      [ -e "$dc_process" ] && dc_is_the_jobs "${dc_process#/proc/}" && kill -9 "${dc_process#/proc/}" && dc_found=yes
    done
    [ -n "$dc_found" ] || return 0
    sleep 0.02
  done
} 2>/dev/null

# --- handing back ----------------------------------------------------------------------------------------------------

# DESCRIPTOR NAME. The job may have deleted the file, which we still have open.
dc_restore() {
  [ -f "/proc/$$/fd/$1" ] && [ ! "$2" -ef "/proc/$$/fd/$1" ] || return 0
  { dc_remove "$2" && cat "/proc/$$/fd/$1" >"$2"; } || dc_fail full
}

# A line for each of the job's files, which changes when the file does. Directories come first if it is sorted backwards.
dc_list() {
  set --
  for dc_entry in * .[!.]* ..?*; do
    if dc_exists "$dc_entry" && ! dc_is_ours "$dc_entry"; then set -- "$@" "./$dc_entry"; fi
  done
  [ $# -gt 0 ] || return 0
  if [ -n "$dc_old_find" ]; then
    find "$@" -name "*$dc_newline*" -prune -o -type d -exec stat -c 'd %n' {} + -o -exec stat -c '%s,%Y,%Z,%i %n' {} +
  else
    find "$@" -name "*$dc_newline*" -prune -o -type d -printf 'd %p\n' -o -printf '%s,%T@,%C@,%i %p\n'
  fi
} 2>/dev/null

# Notes the files that were laid out, to learn later which of them the job has left alone.
dc_remember() {
  dc_old_find=''
  find . -maxdepth 0 -printf '' 2>/dev/null || dc_old_find=yes
  [ -z "$dc_sandbox" ] && [ -n "$dc_continues" ] || dc_list >"$dc_laid" || :
}

# Sets dc_same to the lines that are as they were, and dc_other to the rest, from before and after.
dc_compare() {
  [ -s "$dc_laid" ] || return 0
  dc_compared=yes
  dc_other=$({ cat "$dc_laid" && dc_list; } | LC_ALL=C sort -r)
  dc_same=$(printf '%s\n' "$dc_other" | LC_ALL=C uniq -d)$dc_newline
  dc_other=$(printf '%s\n' "$dc_other" | LC_ALL=C uniq -u)$dc_newline
}

# A submitted file counts as an output only if the job has written it.
dc_is_unwritten() {
  [ -n "$dc_compared" ] || return
  case $dc_same in *" ./$1$dc_newline"*) ;; *) return 1 ;; esac
  case $dc_other in *" ./$1/"*) return 1 ;; esac
}

# A link would dangle once the inputs are dropped or the sandbox is gone, so its content takes its place.
dc_tidy_output() {
  [ -f "$1" ] && [ ! -L "$1" ] && [ -r "$1" ] && return
  # HTCondor refuses a name that Windows would read as a step upwards.
  set -- "./$1" -path '*[/\\]..\\*' -o -path '*\\../*' -o -path '*\\..'
  dc_entry=$(find "$@" -o ! -type f ! -type d -o ! -perm -u+r 2>&1)
  [ -n "$dc_entry" ] || return 0
  chmod -R u+rX -- "$1" 2>/dev/null
  dc_entry=$(LC_ALL=C find -L "$@" -o ! -type f ! -type d 2>&1)
  if [ -z "$dc_entry" ]; then
    # shellcheck disable=SC2016
    find "$1" -type l -exec sh -c 'for l; do chmod u+w "${l%/*}" && cp -RLp "$l" "$l.dc$$" && rm "$l" && mv "$l.dc$$" "$l" || exit; done' sh {} + ||
      dc_fail full
  else
    dc_fail unusable "${dc_entry%%"$dc_newline"*}"
    dc_entry=$1 && shift
    [ -z "$dc_sandbox" ] || find "$dc_entry" -depth \( "$@" -o ! -type f ! -type d \) -exec rm -rf {} +
  fi
}

# FUNCTION NAME [FOLDER PATTERN]. Calls the function with NAME if that exists, or else with each match of the pattern.
# The pattern is shell code. With a folder, it is tried there and in every folder below, which is what ** asks for.
dc_expand() {
  dc_matched=''
  if dc_exists "$2" || [ $# -lt 4 ]; then
    ! dc_exists "$2" || "$1" "$2"
    return 0
  fi
  # shellcheck disable=SC2034
  while IFS= read -r dc_top; do
    eval "for dc_match in \"\$dc_top\"/$4; do
      dc_match=\${dc_match#./}
      if dc_exists \"\$dc_match\" && ! dc_is_ours \"\${dc_match%%/*}\"; then $1 \"\$dc_match\"; fi
    done"
  done <<END
$(if [ -z "$3" ]; then echo .; else find "$3" -mindepth 1 -name '.*' -prune -o -type d -print 2>/dev/null; echo "$3"; fi)
END
}

dc_take_output() {
  dc_is_unwritten "$1" && return
  case $1 in *"$dc_newline"*) dc_fail unusable "${1%%"$dc_newline"*}" && return ;; esac
  dc_tidy_output "$1"
  dc_outputs=$dc_outputs$1$dc_newline dc_matched=yes
  dc_note output "$1"
}

dc_output() {
  dc_expand dc_take_output "$@"
  [ -n "$dc_matched" ] || dc_fail missing "$1"
}

dc_print() { printf '%s\n' "$1"; }
dc_print_matches() { dc_expand dc_print "$@"; }

dc_return_files() {
  while IFS= read -r dc_name; do
    [ -n "$dc_name" ] && [ -e "$dc_name" ] || continue
    case $dc_name in */*) mkdir -p -- "$dc_returned/files/${dc_name%/*}" ;; esac
    dc_move "./$dc_name" "$dc_returned/files/$dc_name" || dc_fail full
  done <<END
$dc_outputs
END
  mkdir -p -- "../_dcapi_back/$dc_system"
  for dc_name in "$dc_checkpoint" "$dc_log" "$dc_saved" "$dc_system"/acknowledge.* "$dc_system/progress"; do
    if [ -e "$dc_name" ] && [ ! -p "$dc_name" ]; then mv -f -- "$dc_name" "../_dcapi_back/$dc_name"; fi
  done
  # Without a relay, as in an image that has no bash, all messages travel now.
  for dc_name in "$dc_outbox" "$dc_subresults"; do
    [ -d "$dc_name" ] && [ ! -e "$dc_returned/$dc_name" ] || continue
    mv -- "$dc_name" "$dc_returned/" && find "$dc_returned/$dc_name" ! -type f ! -type d -exec rm -f {} +
  done
  dc_note returned "$dc_mark"
}

# NAME SNAPSHOT
dc_drop_copy() {
  [ -f "$1" ] && [ ! "$1" -nt "$dc_store/$2" ] && [ ! "$1" -ot "$dc_store/$2" ] || return 0
  dc_copies=$dc_copies./$1$dc_newline
}

dc_drop_link() { [ ! -L "$1" ] || dc_copies=$dc_copies./$1$dc_newline; }

# Files that the job has added or changed stay, and so does all that is in an output.
dc_drop_unchanged() {
  [ -n "$dc_compared" ] || return 0
  dc_entry=$(printf %s "$dc_outputs" | sed 's|^| ./|')
  dc_same=$(printf %s "$dc_same" | grep -avF -e "${dc_entry:-//}")
  dc_entry=$(printf '%s\n' "$dc_same" | sed -n 's/^d //p')
  printf %s "$dc_entry" | tr '\n' '\0' | xargs -0 chmod u+w
  printf '%s\n' "$dc_same" | sed -n 's/^[0-9][^ ]* //p' | tr '\n' '\0' | xargs -0 rm -f "$dc_laid"
  printf %s "$dc_entry" | tr '\n' '\0' | xargs -0 rmdir
} 2>/dev/null

dc_drop_copies() {
  for dc_entry in "$dc_system"/acknowledge.*; do [ -e "$dc_entry" ] && return; done
  [ -n "$dc_signalled" ] && [ -e "$dc_checkpoint" ] && return
  dc_note dropped
  [ -z "$dc_compared" ] || [ -n "$dc_everything" ] || (export LC_ALL=C && dc_drop_unchanged)
  dc_drop
  [ -n "$dc_copies" ] || return 0
  set -f
  IFS=$dc_newline
  # shellcheck disable=SC2086
  rm -f $dc_copies
}

# --- the steps -------------------------------------------------------------------------------------------------------

for dc_entry in HUP INT QUIT TERM USR1 USR2; do
  # shellcheck disable=SC2064
  trap "dc_forward $dc_entry" "$dc_entry"
done
read -r dc_began _ </proc/uptime
dc_mark=$$-${dc_began%.*}${dc_began#*.}
exec 7>&1 8>&2 9<&0
dc_own_stderr=''
[ ! dc_stderr.txt -ef "/proc/$$/fd/8" ] || dc_own_stderr=yes
if [ -n "$dc_sandbox" ]; then dc_enter_sandbox; else dc_enter_unit; fi
dc_before
[ -z "$dc_extras" ] || dc_take_extras
[ -z "$dc_sandbox" ] || dc_take_carry || dc_fail layout

dc_saved_state='' dc_saver='' dc_evicted=''
if [ -n "$dc_saved_file" ]; then dc_restore_checkpoint && dc_saved_state=$(dc_stamp_checkpoint); fi

dc_status=125 dc_killed='' dc_outputs='' dc_relay=''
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
  while dc_run "$@"; dc_end_processes; dc_pid='' && dc_save_after_exit; do true >"$dc_record"; done
  [ -w . ] || chmod u+rwx .
  if [ -n "$dc_relay" ]; then
    # The pipe stays open, because the relay may not have opened it yet.
    exec 4<>../_dcapi_relay/end
    echo "${dc_signalled:-no}" >&4
    while kill -0 "$dc_relay" 2>/dev/null; do wait "$dc_relay"; done
  fi
  if [ -z "$dc_sandbox" ]; then
    [ -z "$dc_own_stdout" ] || dc_restore 7 dc_stdout.txt
    [ -z "$dc_own_stderr" ] || dc_restore 8 dc_stderr.txt
  fi
  dc_compare
  dc_after
  dc_each_output dc_output
  for dc_entry in * .[!.]*; do
    [ -n "$dc_everything" ] || break
    if [ -e "$dc_entry" ] && ! dc_is_ours "$dc_entry" && [ "./$dc_entry" != "$dc_program" ]; then dc_output "$dc_entry"; fi
  done
  if [ "$dc_status" = 0 ] && [ -z "$dc_failed$dc_signalled" ]; then dc_note complete "$dc_job"; fi
fi
if [ -n "$dc_sandbox" ]; then dc_return_files; else dc_drop_copies; fi
printf '\n%send\n' "$dc_notes" >>"$dc_record"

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
