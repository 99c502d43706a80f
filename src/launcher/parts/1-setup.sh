#!/bin/sh
# Starts every execution of a unit, on every back end: it clears the directory, lays out the submitted files, runs the
# program, ends what the program left running, checks the outputs, and records how it went. The build joins the files
# of src/launcher/parts with main.sh into launcher.sh, and with those of src/launcher/bundle into bundle.sh.
#
# A plan is shell code from plan.ts. It sets the variables below, and defines dc_before, dc_after and dc_exec, which
# call the functions of this script. storage/run-record.ts reads the record. Every name starts with dc_, so that none
# is a variable of the job's. Starting a process costs as much as a short job, so builtins do most of the work.
# shellcheck disable=SC2015,SC2030,SC2031,SC2034,SC2317,SC3013 # The plan calls functions. Every Linux shell has test -ef, -nt and -ot.

dc_path=$PATH PATH=/usr/bin:/bin:$PATH
dc_cpus=${_DCAPI_CPUS:-$CUBACORES} dc_config_name='' dc_remote='' dc_home='' dc_group='' dc_program='' dc_plan='' dc_has_proc=''
dc_probe='' dc_orphans_file=''
[ ! "/proc/$$" -ef /proc/self ] || dc_has_proc=yes
dc_newline='
'
dc_in_image=${APPTAINER_CONTAINER:-$SINGULARITY_CONTAINER} dc_image='' dc_image_checked=''

dc_read_plan() {
  dc_notes='' dc_routine='' dc_failed='' dc_signalled='' dc_pid='' dc_continues='' dc_copies='' dc_compared='' dc_laid=_dcapi_laid
  dc_status=125 dc_killed='' dc_remembers='' dc_outputs='' dc_project_inputs=''
  [ "$1" != "$dc_plan" ] || return 0
  dc_plan=$1
  dc_sandbox='' dc_own_stdout='' dc_user_log='' dc_relay_file='' dc_attempt='' dc_resume='' dc_stdin='' dc_everything=''
  dc_bare='' dc_exports='' dc_extras='' dc_confined='' dc_carrier='' dc_save_code='' dc_save_signal='' dc_saved_file=''
  dc_checkpoint=_dcapi_checkpoint_finished.txt dc_log=dc_clientlog.txt dc_saved=_dcapi_saved_output
  dc_inbox=_dcapi_master_messages dc_outbox=_dcapi_client_messages
  dc_subresults=_dcapi_client_subresults dc_system=_dcapi_system_messages
  dc_is_renamed() { false; }
  dc_before() { :; }
  dc_after() { :; }
  dc_drop() { :; }
  dc_each_output() { :; }
  dc_each_checkpoint() { :; }
  dc_exec() { exec env "$dc_option" "$@"; }
  dc_exec_member() { exec "$@"; }
  eval "$1"
  # This is the image's file, if it has one. A carrier passes it on to its members.
  case $_DCAPI_IMAGE in '' | /*) ;; *) _DCAPI_IMAGE=$PWD/$_DCAPI_IMAGE ;; esac
  dc_image=${_DCAPI_IMAGE:-$dc_image}
  [ -n "$dc_carrier" ] || unset _DCAPI_IMAGE
}

# Runs a plan that backends/condor/environment.ts has encoded.
dc_decode() {
  dc_decoded='' IFS=%
  set -f
  # shellcheck disable=SC2086 # It is split at each percent sign, and the letter after that stands for a character.
  set -- -$1
  set +f
  IFS=" 	$dc_newline"
  for dc_entry; do
    case $dc_entry in
    p*) dc_decoded=$dc_decoded% ;;
    d*) dc_decoded=$dc_decoded\$ ;;
    t*) dc_decoded=$dc_decoded\` ;;
    b*) dc_decoded=$dc_decoded\\ ;;
    q*) dc_decoded=$dc_decoded\' ;;
    esac
    dc_decoded=$dc_decoded${dc_entry#?}
  done
  eval "$dc_decoded"
}

dc_note() { dc_notes=$dc_notes$*$dc_newline; }
# What the master can tell by itself of an execution that has no other notes.
dc_note_routine() { dc_routine=$dc_routine$*$dc_newline; }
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
