# shellcheck shell=bash
# Sourced by the scripts in this folder: installs the tools that they need, when they are missing.

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# Makes sure of these Debian packages.
need_packages() {
    command -v dpkg-query >/dev/null || {
        echo "${0##*/}: not a Debian system; assuming that it has the equivalents of: $*" >&2
        return
    }
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    if ! { "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null; }; then
        die "could not install these packages: ${missing[*]}"
    fi
}

# Makes `cargo` and `rustc` the oldest Rust that we support, with the standard libraries of these
# targets. It comes from conda-forge, into FAULTPAD_CACHE, and builds into a target folder of its own.
use_oldest_rust() {
    local version target action=create packages=()
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    local prefix=${FAULTPAD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/faultpad}/rust-$version
    if [[ -x $prefix/bin/cargo ]]; then action=install; else packages=("rust=$version"); fi
    for target; do
        [[ -d $prefix/lib/rustlib/$target/lib ]] || packages+=("rust-std-$target=$version")
    done
    if ((${#packages[@]})); then
        command -v micromamba >/dev/null ||
            die "needs micromamba (see mamba.readthedocs.io) to fetch ${packages[*]} from conda-forge into $prefix"
        micromamba "$action" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
    fi
    export PATH=$prefix/bin:$PATH
    export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/rust-$version
    export CARGO_INCREMENTAL=0
}

# Puts a Python environment with these packages first on the path. It is kept in FAULTPAD_CACHE.
use_python_packages() {
    local prefix=${FAULTPAD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/faultpad}/python
    need_packages python3-venv
    [[ -x $prefix/bin/pip ]] || python3 -m venv "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"
    export PATH=$prefix/bin:$PATH
}
