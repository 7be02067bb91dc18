# shellcheck shell=bash
# Completion for qopt. It reads the program's --help, so it cannot go stale.
# Where it offers nothing, the shell completes a file's name.

_qopt() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} words=
  local commands
  commands=$("$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
  if ((COMP_CWORD == 1)); then
    words="$commands --help --version"
  elif ! grep -qxF -- "$command" <<<"$commands"; then
    [[ $word != -* ]] || words=$("$program" - --help | grep -oE -- '^ +--[a-z][a-z0-9-]*')
  elif [[ $word == -* ]]; then
    words=$("$program" "$command" --help | sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p')
  elif [[ $previous =~ ^--[a-z-]+$ ]]; then
    # The values that a flag takes stand in braces.
    words=$("$program" "$command" --help | sed -n "s/^  $previous [^ ]*{\(.*\)}.*/\1/p" | tr , ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _qopt qopt
