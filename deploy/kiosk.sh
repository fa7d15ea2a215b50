#!/usr/bin/env bash
# Turns this Debian or Ubuntu PC into a kiosk, from a clone or from a bundle. Run it again to upgrade; the store is kept.
#
#   sudo deploy/kiosk.sh [--region cn|eu|us] [--training | --no-training] [--cuda] [--mirror URL]
set -euo pipefail
umask 022
# shellcheck source=deploy/fetch.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch.sh"

files=$source_tree/deploy/kiosk
program=/opt/greengrocer home=/var/lib/greengrocer
region=() training='' cuda=''

while [ $# -gt 0 ]; do
    case $1 in
    --region) [[ ${2:-} =~ ^(cn|eu|us)$ ]] || fail "--region is cn, eu or us"; region=(--region "$2"); shift ;;
    --training) training=yes ;;
    --no-training) training=no ;;
    --cuda) cuda=yes ;;
    --mirror) use_mirror "${2:-}"; shift ;;
    *) fail "usage: sudo $0 [--region cn|eu|us] [--training | --no-training] [--cuda] [--mirror URL]" ;;
    esac
    shift
done
[ "$(id -u)" -eq 0 ] || fail "run it with sudo"
command -v systemctl >/dev/null || fail "this system has no systemd"
work=$(mktemp -d -p /var/tmp)
was_selling=''
finish() {
    rm -rf "$work"
    [ -z "$was_selling" ] || systemctl start greengrocer.service
}
trap finish EXIT

is_bundle() { [ -d "$source_tree/wheels" ]; }
is_booted() { [ -d /run/systemd/system ]; }

check_bundle() {
    say "Checking the bundle"
    (cd "$source_tree" && sha256sum --quiet --check SHA256SUMS) || fail "the bundle is damaged. Make it again."
    [ "$(cat "$source_tree/system")" = "$(this_system)" ] ||
        fail "the bundle is for $(cat "$source_tree/system"), and this is $(this_system)"
}

# An upgrade keeps the options of the last install.
choose_extras() {
    local before='' offered=train,cuda answer
    [ ! -f "$program/extras" ] || before=$(cat "$program/extras")
    ! is_bundle || offered=$(cat "$source_tree/extras")
    if [ -z "$training" ] && [ ! -f "$program/extras" ] && [[ $offered == *train* ]] && [ -t 0 ]; then
        read -r -p "Should this kiosk train its own model? It needs 7 GB more; teaching works without. [y/N] " answer
        [[ $answer != [yY]* ]] || training=yes
    fi
    extras=''
    if [ "$training" = yes ] || [[ $before == *train* && $training != no ]]; then extras=train; fi
    if [ -n "$cuda" ] || [[ $before == *cuda* ]]; then extras+=${extras:+,}cuda; fi
    for extra in ${extras//,/ }; do
        [[ $offered == *$extra* ]] || fail "the bundle was made without --${extra/train/training}"
    done
}

choose_mirror() {
    local mirror=${HF_ENDPOINT:-}
    if [ -z "$mirror" ] && [ -f "$program/environment" ]; then
        mirror=$(sed -n 's/^HF_ENDPOINT=//p' "$program/environment" | tail -n 1 | tr -d "\"'")
    fi
    [ -z "$mirror" ] || use_mirror "$mirror"
}

install_system_packages() {
    say "Installing the system packages"
    local apt=(apt-get -qq)
    if is_bundle; then
        ln -s "$source_tree/debs" "$work/debs"  # a stick's name may have spaces
        mkdir -p "$work/lists/partial"
        echo "deb [trusted=yes] file:$work/debs ./" >"$work/sources.list"
        apt+=(-o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$work/lists")
        apt+=(-o APT::Sandbox::User=root)
    fi
    "${apt[@]}" update
    DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y --no-install-recommends "${kiosk_packages[@]}" >/dev/null
    require_python
}

make_user() {
    id greengrocer >/dev/null 2>&1 || useradd --system --user-group --home-dir "$home" --shell /usr/sbin/nologin greengrocer
    for group in audio dialout lp video; do
        ! getent group "$group" >/dev/null || usermod --append --groups "$group" greengrocer
    done
    install -d -o greengrocer -g greengrocer -m 700 "$home"
}

# Everything is fetched before the kiosk is stopped.
install_program() {
    local wheels=$source_tree/wheels
    "$program/venv/bin/pip" --version >/dev/null 2>&1 || /usr/bin/python3 -m venv --clear "$program/venv"
    if ! is_bundle; then
        wheels=$work/wheels
        fetch_wheels "$program/venv" "$wheels" "$extras"
    fi
    if is_booted && systemctl --quiet is-active greengrocer.service; then
        was_selling=yes
        systemctl stop greengrocer.service
    fi
    install_wheels "$program/venv" "$wheels" "$extras"
    if is_bundle; then
        cp -r --no-preserve=mode "$source_tree"/{models,NOTICES.txt} "$program"
    else
        fetch_models "$program/venv" "$program/models" "$extras"
    fi
    chmod -R a+rX "$program/models"
    echo "$extras" >"$program/extras"
}

configure_system() {
    say "Setting up the session"
    install -D -m 644 "$files/environment" "$program/environment"
    [ ! -d "$program/models/second" ] || echo "GREENGROCER_SECOND_NETWORK=$program/models/second" >>"$program/environment"
    [ -z "${HF_ENDPOINT:-}" ] || echo "HF_ENDPOINT=$HF_ENDPOINT" >>"$program/environment"
    install -m 755 "$files/greengrocer" /usr/local/bin/greengrocer
    install -m 644 "$files"/greengrocer{,-display}.service /etc/systemd/system/
    install -m 644 "$files/journald@greengrocer.conf" /etc/systemd/
    install -D -m 644 "$files/70-greengrocer.rules" /etc/udev/rules.d/70-greengrocer.rules
    systemctl --quiet enable greengrocer.service
    systemctl --quiet set-default multi-user.target
    systemctl --quiet mask sleep.target suspend.target hibernate.target hybrid-sleep.target
    if is_booted; then
        systemctl daemon-reload
        if systemctl --quiet is-active systemd-udevd.service; then
            udevadm control --reload
            udevadm trigger --action=add --subsystem-match={tty,usbmisc,video4linux}
        fi
    fi
}

prepare_store() {
    cd /
    [ -e "$home/store/store.sqlite" ] || /usr/local/bin/greengrocer init "${region[@]}" >/dev/null
    say "Checking the store and the model"  # which also upgrades the one, and builds the other
    /usr/local/bin/greengrocer doctor --json >"$work/findings" 2>/dev/null || true
    for check in database model; do
        grep -q "^{\"check\": \"$check\", \"ok\": true" "$work/findings" || fail "\`sudo greengrocer doctor\` finds a fault"
    done
}

! is_bundle || check_bundle
choose_extras
choose_mirror
install_system_packages
make_user
install_program
configure_system
prepare_store
if [ -n "$was_selling" ]; then
    echo "Upgraded. The kiosk is starting again."
else
    echo "Done. Restart the PC: it then opens the kiosk, or its set-up. \`sudo greengrocer\` runs commands on its store."
fi
