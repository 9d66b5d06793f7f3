# shellcheck shell=bash
# Sourced by the scripts that build for an architecture, which may not be this machine's.

# shellcheck source=contrib/setup/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../setup/common.sh"

umask 022
native=$(dpkg --print-architecture)

# take_arguments [ARCH] [-DOPTION...]: sets architecture, folder (of its build) and cmake_options.
take_arguments() {
    architecture=$native
    if [[ ${1:--} != -* ]]; then
        architecture=$1
        shift
    fi
    cmake_options=("$@")
    for word in "$@"; do
        [[ $word != -D* ]] || continue
        usage
        [[ $word =~ ^(-h|--help)$ ]] && exit
        exit 2
    done
    [[ $architecture == "$native" || $architecture == arm64 ]] ||
        die "cannot build for \"$architecture\": only for this machine ($native), and for arm64"
    folder=$build
    [[ $architecture == "$native" ]] || folder=$build/$architecture
}

# apt-get with this machine's Debian sources, but with lists of its own, for $architecture, and with nothing installed.
private_apt() {
    local state=$build/apt/$architecture
    apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "Dir::State=$state" \
        -o Dir::State::status=/dev/null -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" \
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- "$@"
}

update_private_lists() {
    local state=$build/apt/$architecture
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    # shellcheck disable=SC2016 # apt expands them
    apt-get indextargets 'Origin: Debian' 'Component: main' \
        --format 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) main' |
        sort -u >"$state/sources.list"
    [[ -s $state/sources.list ]] || die "apt knows no Debian mirror; run apt-get update"
    private_apt --error-on=any update
}

# Unpacked, not installed: libyaml-cpp-dev cannot be there for two architectures at once.
make_sysroot() {
    local sysroot=$1 draft=$1.new libraries file link
    say "Unpacking Debian's $architecture libraries into $sysroot"
    mapfile -t libraries < <("$checkout/contrib/setup/packages" --list build | grep -e '-dev$')
    rm -rf "$draft"
    mkdir -p "$draft/packages/partial"
    update_private_lists
    private_apt -o "Dir::Cache::archives=$draft/packages" install --yes --download-only --no-install-recommends \
        "${libraries[@]}"
    for file in "$draft"/packages/*.deb; do dpkg-deb --extract "$file" "$draft"; done
    rm -r "$draft/packages"
    find "$draft" -type l -lname '/*' | while read -r link; do
        ln -sfn --relative "$draft$(readlink "$link")" "$link"
    done
    mv "$draft" "$sysroot"
}

# Installs the tools that are missing, which alone needs root, and configures $folder.
prepare_build() {
    local options=(-DBLACKSTART_STATIC=ON)
    ((EUID != 0)) || trap give_build_to_owner EXIT
    "$checkout/contrib/setup/packages" build
    if [[ $architecture != "$native" ]]; then
        "$checkout/contrib/setup/packages" cross
        [[ -d $folder/sysroot ]] || make_sysroot "$folder/sysroot"
        options+=(--toolchain "$checkout/contrib/cross/$architecture.cmake" "-DCMAKE_SYSROOT=$folder/sysroot")
    fi
    configure "$folder" --no-warn-unused-cli "${options[@]}" "${cmake_options[@]}"
}

# Moves a finished file to build/packages, with its checksum beside it.
publish() {
    local name=${1##*/}
    mkdir -p "$build/packages"
    mv "$1" "$build/packages/$name"
    (cd "$build/packages" && sha256sum "$name" >"$name.sha256")
    say "Wrote $build/packages/$name"
}
