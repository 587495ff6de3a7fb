# shellcheck shell=bash
# Completion for picket and picketctl. Flags and commands are read from --help. Anything else is a file.

_picket_flags() {
  "$1" --help | sed -nE 's/^  (-\w, )?(--[a-z-]+).*/\2/p'
}

# The words that may follow $2, which is empty or the first word of a command such as `rules push`.
_picket_commands() {
  "$1" --help | sed -nE "/^Commands:/,/^\$/ s/^  ${2:+$2 }([a-z-]+) .*/\\1/p" | sort -u
}

_picket_members() {
  "$1" members 2>/dev/null | sed -nE '2,$ s/^([[:alnum:]][[:alnum:]._-]*).*/\1/p'
}

_picket_choices() {
  local program=$1 current=$2 previous=$3
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  case ${program##*/}:$previous:$current in
    *:--engine:*) echo auto cpu gpu peers ;;
    *:--role:*) echo sensor worker publisher admin ;;
    *:-k:* | *:--checksums:*) echo all none ;;
    *:-i:* | *:--af-packet:* | *:--pcap:*) (cd /sys/class/net && echo *) ;;
    picketctl:--on:* | picketctl:--only:*) _picket_members "$program" ;;
    *:--user:*) compgen -u ;;
    *:--group:*) compgen -g ;;
    *:*:-*) _picket_flags "$program" ;;
    picket:"$program":e*) echo explain ;;
    picket:"$program":d*) echo decrypt ;;
    picketctl:rules:*) _picket_commands "$program" rules ;;
    picketctl:status:* | picketctl:drain:* | picketctl:resume:* | picketctl:remove:* | picketctl:role:*)
      _picket_members "$program"
      ;;
    picketctl:*)
      local before=${COMP_WORDS[*]:1:COMP_CWORD-1} only_flags='^( ?--json| ?--state( =)? [^ ]+)*$'
      [[ ! $before =~ $only_flags ]] || _picket_commands "$program"
      ;;
  esac
}

_picket() {
  mapfile -t COMPREPLY < <(compgen -W "$(_picket_choices "$@")" -- "$2")
}

complete -o default -F _picket picket picketctl
