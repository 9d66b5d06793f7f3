# shellcheck shell=bash
# Completion for blackstart and supervisorctl. Commands and flags are read from --help, so they are the installed ones.

# The commands that a help text lists, or that its usage line offers as `a|b`.
_blackstart_commands() {
    sed -n -e '/^Usage: blackstart COMMAND/,$s/^  \([a-z][-a-z]*\).*/\1/p' \
        -e '/^Subcommands:/,/^$/s/^  \([a-z][-a-z]*\).*/\1/p' \
        -e '/^Usage: /{s/^Usage: [-a-z ]* \([a-z][-a-z]*\(|[a-z][-a-z]*\)\+\)\( .*\)\?$/\1/;T;y/|/\n/;p}' <<<"$1"
}

# The part of each flag's line that comes before its meaning, such as `-c, --config PATH`.
_blackstart_flags() { sed -n 's/^ \{2,6\}\(-[^ ]*\( [^ ]\+\)*\).*/\1/p' <<<"$1"; }

_blackstart() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} program=${1/#\~/$HOME}
    local path=() help word choices
    help=$("$program" --help 2>/dev/null)
    [[ $help == *blackstart* ]] || return 0 # supervisord's client

    # Only words that a help text lists are passed on, and always with --help, so that nothing is ever run.
    choices=$(_blackstart_commands "$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -z $word ]] || ! grep -qxFe "$word" <<<"$choices"; then continue; fi
        path+=("$word")
        help=$("$program" "${path[@]}" --help 2>/dev/null)
        choices=$(_blackstart_commands "$help")
        if grep -qxFe "$word" <<<"$choices"; then choices=; fi # the same text again
    done
    # `check server` and `install agent` take the flags of that role.
    if ((${#path[@]} == 2)) && [[ ${path[1]} =~ ^(server|agent)$ ]]; then
        help+=$'\n'$("$program" "${path[1]}" --help 2>/dev/null)
    fi

    # A flag's value falls to the shell's completion of files.
    [[ $current != = && $previous != = ]] || return 0
    if [[ $previous =~ ^-[-a-z0-9]+$ ]] && _blackstart_flags "$help" | grep -qE -e "(^|[ ,])$previous(, ?--[^ ]+)? [^-]"; then
        return 0
    fi

    if [[ $current == -* ]]; then
        choices="--help $(_blackstart_flags "$help" | grep -oE -e '(^|,|, )--[-a-z0-9]+' | tr -d ', ')"
    elif [[ $help =~ Usage:\ supervisorctl\ [^$'\n']*unit ]]; then
        [[ ${path[0]} == ctl ]] && path=(ctl) || path=()
        choices=$(timeout 2 "$program" "${path[@]}" status 2>/dev/null | sed -n 's/^\([-.@_[:alnum:]]\+\) \+[A-Z]\{6,\}.*/\1/p')
        [[ $help != *"\`all\`"* ]] || choices+=" all"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current" | sort -u)
}

complete -o default -F _blackstart blackstart supervisorctl
