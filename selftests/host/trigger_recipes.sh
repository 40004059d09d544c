#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The recipes of Documentation/triggers.md, on Debian's own PostgreSQL and Python.
#
# test-tier: all

# shellcheck source=selftests/lib/triggers.sh
source "$(dirname "$0")/../lib/triggers.sh"

bin=/usr/lib/postgresql/15/bin

sql()
{
	as_user "$bin/psql" -qAt -h "$PWD" postgres -c "$1"
}

# rows KEY: "VALUE:CALLS" of the report's groups, the slowest first.
rows()
{
	perfmark report --format json --group-by "$1" |
		jq -rs --arg key "$1" 'map(select(.span and .calls > 0)) | sort_by(-.max_ns)[] |
			"\(.groups[$key]):\(.calls)"'
}

test_postgresql_gives_its_slowest_queries_with_their_sql()
{
	need_counters
	"$PERFMARK_SRC/selftests/setup.sh" recipe
	as_user "$bin/initdb" --no-sync -A trust -D data >/dev/null
	for way in env as_user; do
		rm -f perf.data*
		$way perfmark record --no-buildid --start usdt:postgresql:query__start \
			--arg 'sql=str(arg0)' --stop usdt:postgresql:query__done \
			-- as_user "$bin/postgres" -D data -k "$PWD" -c listen_addresses= -F 2>log &
		wait_for as_user "$bin/pg_isready" -q -h "$PWD" -d postgres
		sql 'select 1'
		sql 'select pg_sleep(4)'
		as_user "$bin/psql" -qAt -h "$PWD" postgres -c 'select 1 / 0' -c 'select pg_sleep(2)'
		sql 'select 1'
		as_user "$bin/pg_ctl" -s -D data stop
		wait $! || fail "$(<log)"
		assert_eq "$(rows sql)" $'select pg_sleep(4):1\nselect pg_sleep(2):1\nselect 1:2'
		assert_contains "$(perfmark report --span usdt:postgresql:query__start --slowest 1)" \
			'select pg_sleep(4)'
	done
}

test_python_gives_its_collections_by_generation()
{
	need_counters
	cat >collect.py <<-'EOF'
		import gc, os
		for generation in [0] * 7 + [1] * 5 + [2] * 3:
		    gc.collect(generation)
		garbage = [[] for _ in range(100000)]
		gc.disable()
		for generation, its in enumerate(gc.get_stats()):
		    print(f"{generation}:{its['collections']}", flush=True)
		os._exit(0)
	EOF
	for way in env as_user; do
		record_windows $way --start usdt:python:gc__start --arg generation=arg0 \
			--stop usdt:python:gc__done -- /usr/bin/python3 collect.py >own
		assert_eq "$(rows generation | sort)" "$(<own)"
	done
}

run_tests
