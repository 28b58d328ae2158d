# shellcheck shell=bash
# A PostgreSQL server, from initdb to recovery after a crash.

programs=(/usr/lib/postgresql/*/bin)
export PATH=${programs[-1]}:$PATH PGDATA=/var/tmp/data PGHOST=/tmp PGDATABASE=postgres PGCTLTIMEOUT=600

# The server refuses to run as root.
as_owner() {
	if [ "$EUID" = 0 ]; then env -C / runuser -u postgres -- "$@"; else "$@"; fi
}

start() {
	as_owner pg_ctl start --log /tmp/server.log --options '-k /tmp' >&2
}

query() {
	as_owner psql -Atq -v ON_ERROR_STOP=1 "$@"
}

check_initdb() {
	as_owner initdb --no-sync --auth-local=peer --auth-host=trust >&2
}

check_start() {
	start
}

check_settings_that_initdb_chose() {
	query -c 'show server_encoding' -c 'show dynamic_shared_memory_type' -c 'show shared_buffers'
}

check_query_over_tcp() {
	query -h localhost -c "select upper('é')"
}

check_pgbench() {
	as_owner pgbench --initialize --quiet
	as_owner pgbench --client 4 --transactions 20 | grep 'actually processed'
}

check_parallel_query() {
	query -c 'set parallel_setup_cost = 0' -c 'set parallel_tuple_cost = 0' \
		-c 'explain (analyze, costs off) select sum(bid) from pgbench_accounts' |
		grep -o 'Workers Launched.*'
}

check_recovery_after_a_crash() {
	as_owner pg_ctl stop --mode immediate >&2
	start
	query -c 'select count(*) from pgbench_history'
}

check_stop() {
	as_owner pg_ctl stop >&2
}
