# Lays out the submitted files. The functions take the name in the job's directory, and then the source.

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
  if [ "$dc_config_name" != "$1" ]; then
    dc_config_text='' dc_config_name=''
    while IFS= read -r dc_entry; do dc_config_text=$dc_config_text$dc_entry$dc_newline; done <"$dc_store/$1" && dc_config_name=$1
  fi
  [ -n "$dc_config_name" ] && printf %s "$dc_config_text" >_dcapi_configfile.txt || dc_fail layout
}

dc_copy() { ! dc_wants "$1" || cp -p -- "$dc_store/$2" "./$1" || dc_fail layout; }
dc_link() { ! dc_wants "$1" || ln -s -- "$2" "./$1" || dc_fail layout; }
dc_shared() { dc_link "$1" "$dc_home/$2"; }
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
