#!/usr/bin/env bash
# Makes a folder from which a kiosk is installed with no network. Run it on the same release and processor type.
#
#   sudo deploy/bundle.sh FOLDER [--training] [--cuda] [--mirror URL]
set -euo pipefail
# shellcheck source=deploy/fetch.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch.sh"

place='' extras=''
while [ $# -gt 0 ]; do
    case $1 in
    --training) extras+=${extras:+,}train ;;
    --cuda) extras+=${extras:+,}cuda ;;
    --mirror) use_mirror "${2:-}"; shift ;;
    -*) fail "usage: sudo $0 FOLDER [--training] [--cuda] [--mirror URL]" ;;
    *) place=$1 ;;
    esac
    shift
done
[ -d "$place" ] || fail "name a folder that exists, such as a USB stick's"
[ "$(id -u)" -eq 0 ] || fail "run it with sudo"
bundle=$(cd "$place" && pwd)/greengrocer-bundle
[ ! -e "$bundle" ] || fail "$bundle is there already. Delete it first."

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv apt-utils >/dev/null
require_python
work=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$work"' EXIT
made=$work/bundle
mkdir -p "$made/debs/partial"

say "Fetching the system packages"
# Resolve the packages as for an empty system, since the kiosk may have fewer than this machine.
apt-get install -y -qq --download-only --no-install-recommends -o Dir::State::status=/dev/null -o APT::Sandbox::User=root \
    -o Dir::Cache::archives="$made/debs" -o Dir::Cache::pkgcache= "${kiosk_packages[@]}" >/dev/null
rm -r "$made/debs/partial" "$made/debs/lock"
for package in "$made"/debs/*%3a*; do mv "$package" "${package//%3a/-}"; done
(cd "$made/debs" && apt-ftparchive packages . >Packages 2>/dev/null)

/usr/bin/python3 -m venv "$work/venv"
fetch_wheels "$work/venv" "$made/wheels" "$extras"
install_wheels "$work/venv" "$made/wheels" ""
fetch_models "$work/venv" "$made/models" "$extras,offline"

cp -r "$source_tree"/{deploy,docs,README.md,CHANGELOG.md,LICENSE} "$made"
cp /usr/share/common-licenses/Apache-2.0 "$made/Apache-2.0.txt"
/usr/bin/python3 "$source_tree/deploy/notices.py" "$made/wheels" >"$made/NOTICES.txt"
this_system >"$made/system"
echo "$extras" >"$made/extras"
(cd "$made" && find . -type f -print0 | sort -z | xargs -0 sha256sum) >"$work/SHA256SUMS"

say "Copying to $bundle"
cp -r "$made" "$bundle"
cp "$work/SHA256SUMS" "$bundle"  # last, so that a bundle that was cut short is refused
sync -f "$bundle"
echo "The bundle, $(du -sh "$bundle" | cut -f1), is for $(this_system). On the kiosk: sudo bash ${bundle##*/}/deploy/kiosk.sh"
