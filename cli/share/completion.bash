# bash completion for tosart. Commands and options come from --help; all else is a file name.
_tosart() {
    local program=${COMP_WORDS[0]} word=$2 previous=$3 choices=
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z-]*\) .*/\1/p')"
    elif [[ $previous == --device && ${COMP_WORDS[1]} != cache ]]; then
        choices="cpu reference opencl"
    elif [[ $previous == --tune ]]; then
        choices="off fast full"
    elif [[ $previous == --format && ${COMP_WORDS[1]} == run ]]; then
        choices="npy raw hex c"
    elif [[ $word == -* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --usage 2>/dev/null | grep -o -- '--[a-z0-9_-]*')
    elif ((COMP_CWORD == 2)); then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/.*\[OPTION\.\.\.\] \([a-z][a-z]*\) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${word#=}")
}
complete -o default -F _tosart tosart
