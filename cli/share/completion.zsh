#compdef tosart
# zsh completion for tosart. Commands and options come from --help; all else is a file name.
local -a choices
if ((CURRENT == 2)); then
    choices=(${(f)"$($words[1] --help 2>/dev/null | sed -n 's/^  \([a-z-]*\)  *\(.*\)/\1:\2/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]]; then
    compadd -- $($words[1] $words[2] --usage 2>/dev/null | grep -o -- '--[a-z0-9_-]*')
else
    _files
fi
