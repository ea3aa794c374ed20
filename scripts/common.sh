# shellcheck shell=bash
# Sourced by every script: moves to the top of the repository and names the build folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build=${CUDIAG_BUILD_DIR:-build}
[[ $build == /* ]] || build=$PWD/$build
jobs=${CUDIAG_JOBS:-$(getconf _NPROCESSORS_ONLN)}
cache=${XDG_CACHE_HOME:-${HOME:-$build}/.cache}/cudiag-dev
# Drafts, which are not optimised, stay apart from the packages that people get.
packages=$build${CUDIAG_DRAFT:+/draft}
export build jobs cache packages

# With relative paths in its keys, ccache serves every checkout on the machine.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
# Without this it would not cache what uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros

fail() {
    echo "dev: $*" >&2
    exit 2
}

has() {
    command -v "$1" >/dev/null
}
