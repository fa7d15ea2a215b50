# shellcheck shell=bash
# What kiosk.sh and bundle.sh share: their options, and fetching what a kiosk is made of.

source_tree=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=deploy/packages.sh
. "$source_tree/deploy/packages.sh"

say() { echo "== $*" >&2; }
fail() { echo "${0##*/}: $*" >&2; exit 1; }

# use_mirror URL: fetch the models from this mirror of Hugging Face. It is an option because sudo drops HF_ENDPOINT.
use_mirror() {
    # The address goes into a file that both bash and systemd read.
    local pattern='^https?://[][A-Za-z0-9._:/%+-]+$'
    [[ $1 =~ $pattern ]] || fail "a mirror is an address such as https://mirror.example, with no password in it"
    export HF_ENDPOINT=$1
}

# A bundle fits only the system that it was made on.
this_system() {
    # shellcheck source=/dev/null
    (. /etc/os-release && echo "$ID ${VERSION_ID:-$VERSION_CODENAME} $(dpkg --print-architecture)")
}

require_python() {
    /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Python 3.11 or later is needed, as in Debian 12 and Ubuntu 24.04"
}

# fetch_wheels VENV FOLDER EXTRAS
fetch_wheels() {
    say "Fetching the Python packages"
    "$1/bin/pip" wheel --quiet --wheel-dir "$2" "$source_tree${3:+[$3]}"
}

# install_wheels VENV FOLDER EXTRAS
install_wheels() {
    say "Installing the Python packages"
    local own=("$2"/greengrocer-*.whl) pip=("$1/bin/pip" install --quiet --no-index --find-links "$2")
    "${pip[@]}" "${own[0]}${3:+[$3]}"
    "${pip[@]}" --force-reinstall --no-deps "${own[0]}"  # its version may be the one that is there
}

# fetch_models VENV FOLDER EXTRAS
fetch_models() {
    say "Fetching the models from ${HF_ENDPOINT:-https://huggingface.co}"
    "$1/bin/python" "$source_tree/deploy/fetch_models.py" "$2" "$3"
}
