# shellcheck shell=bash
# Sourced by the scripts of contrib/.

set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build=$checkout/build

# `su` without a dash keeps a PATH that lacks these.
PATH=$PATH:/usr/sbin:/sbin

say() { printf '==> %s\n' "$*"; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

need_root() { ((EUID == 0)) || die "this needs root: run it with sudo"; }

# Prints the comment that follows the calling script's first line.
usage() { sed -n '2,/^$/s/^# \?//p' "$0"; }

# So that what root built does not stop the checkout's owner from building or deleting it.
give_build_to_owner() { [[ ! -d $build ]] || chown -R --from=0 --reference="$checkout" "$build"; }

# configure FOLDER [OPTION...]. One translation unit a source folder parses the libraries' headers far less often.
configure() {
    CMAKE_GENERATOR=Ninja cmake -S "$checkout" -B "$1" --log-level=WARNING "${@:2}" >/dev/null
}

# A compiler takes up to 1.5 GiB here, which a board with many cores does not have for each.
job_count() {
    awk -v cores="$(nproc)" '/^MemTotal/ { n = int($2 / 1500000); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo
}
jobs=${JOBS:-$(job_count)}

# compile FOLDER [TARGET...]
compile() { cmake --build "$1" --parallel "$jobs" --target "${@:2}"; }

# set_up GROUP...: the pinned components, what the build needs, and those groups of packages.
set_up() {
    need_root
    "$checkout/contrib/setup/packages" build "$@"
    "$checkout/contrib/setup/components" "$build/components" >/dev/null
}

build_product() {
    say "Building into $build/bin"
    [[ -e $build/compile_commands.json ]] || configure "$build"
    compile "$build" blackstart
    give_build_to_owner
}
