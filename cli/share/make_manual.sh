#!/bin/sh
# Usage: make_manual.sh TOSART TEMPLATE PAGE. The commands' sections come from --help, so the two never disagree.
set -eu
tosart=$1

describe() {
    printf '.SS %s\n' "$1"
    ARGP_HELP_FMT=rmargin=2000,opt-doc-col=200,no-dup-args-note "$tosart" "$1" --help |
        sed -E -e '/--(help|usage|version)  /d' -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/" \
            -e 's/^(Usage:|  or: ) (.*)/\\fB\2\\fR\n.br/' \
            -e 's/^ +(\\-([^ ]| [^ ])*) *(.*)/.TP\n\\fB\1\\fR\n\3/' \
            -e 's/^ ([^ ].*:)$/\\fI\1\\fR/' -e 's/^$/.PP/'
}

{
    sed -e "s/@RELEASE@/$("$tosart" --version)/" -e '/@COMMANDS@/,$d' "$2"
    for command in $("$tosart" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p'); do
        describe "$command"
    done
    sed '1,/@COMMANDS@/d' "$2"
} >"$3"
