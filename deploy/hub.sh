#!/usr/bin/env bash
# Makes this Debian or Ubuntu machine a hub. It can be run again, and then upgrades it.
#
#   sudo deploy/hub.sh NETWORK...    the networks that scales may connect from, such as 192.168.1.0/24
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
secret=/etc/greengrocer/hub-password
name=greengrocer  # of the database, and of its owner

fail() { echo "hub.sh: $*" >&2; exit 1; }
as_postgres() { (cd / && runuser -u postgres -- "$@"); }
sql() { as_postgres psql --port "$port" --quiet --no-align --tuples-only --set ON_ERROR_STOP=1 "$@"; }

[ $# -gt 0 ] || fail "name the networks that scales connect from, as in: sudo $0 192.168.1.0/24"
[ "$(id -u)" -eq 0 ] || fail "run it with sudo"
if ! command -v pg_lsclusters >/dev/null || ! command -v python3 >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql ssl-cert python3 >/dev/null
fi
networks=$(python3 -c 'import ipaddress, sys; print(*(ipaddress.ip_network(n, False) for n in sys.argv[1:]))' "$@" \
    2>/dev/null) || fail "a network is written like 192.168.1.0/24"

# After pg_upgradecluster the old cluster is still listed, on a later port.
read -r version cluster port _ < <(pg_lsclusters --no-header | sort -k 3,3n) ||
    fail "PostgreSQL has no cluster; pg_createcluster makes one"
settings=/etc/postgresql/$version/$cluster
install -m 644 "$here/hub/greengrocer.conf" "$settings/conf.d/"
sed -i '/# greengrocer$/d' "$settings/pg_hba.conf"
for network in $networks; do
    echo "hostssl $name all $network scram-sha-256  # greengrocer" >>"$settings/pg_hba.conf"
done
pg_ctlcluster "$version" "$cluster" restart

if [ ! -s "$secret" ]; then
    install -D -m 600 /dev/null "$secret"
    python3 -c 'import secrets; print("-".join(secrets.token_hex(2) for _ in range(6)))' >"$secret"
fi
sql <<SQL
SET log_statement = none; SET log_min_error_statement = panic;
SELECT 'CREATE ROLE $name' WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '$name') \gexec
ALTER ROLE $name LOGIN CREATEDB CREATEROLE PASSWORD '$(cat "$secret")';
SQL
sql --set owner="$name" --set database="$name" <"$here/hub/grant-roles.sql"

install -d -o postgres -m 700 /var/backups/greengrocer
install -D -m 755 "$here/hub/back-up" /usr/local/lib/greengrocer/back-up-hub
install -m 644 "$here"/hub/greengrocer-hub-backup.{service,timer} /etc/systemd/system/
systemctl --quiet enable greengrocer-hub-backup.timer
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl start greengrocer-hub-backup.timer
fi
as_postgres /usr/local/lib/greengrocer/back-up-hub  # before any upgrade

PGPASSWORD=$(cat "$secret") "$here/../run" hub init --no-dump "postgresql://$name@localhost:$port/$name" >/dev/null
cat <<DONE
The hub is ready. Its owner's password is in $secret. On each scale:

  greengrocer hub join postgresql://$name@$(hostname):$port/$name --name NAME
DONE
