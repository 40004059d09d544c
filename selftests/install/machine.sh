# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # lib.sh sets $err
#
# Makes a guest look like a machine that has never seen perfmark, and notes all
# that changes on it in /tmp/changes. Then the steps that both ways to install share.

watch_directory()
{
	mkdir -p "/tmp/changes$1" "/tmp/work$1"
	mount -t overlay -o "lowerdir=$1,upperdir=/tmp/changes$1,workdir=/tmp/work$1" overlay "$1"
}

rmmod perfmark
# Indexing the host's manual takes minutes here, and so does cleaning a fresh tree.
echo CLEAN=true >/etc/dkms/perfmark.conf
rm -f /var/lib/man-db/auto-update
for directory in /usr /etc /var/lib/dkms /var/lib/dpkg; do
	watch_directory $directory
done

PATH=/usr/local/bin:/usr/bin:/usr/sbin:$PERFMARK_SRC/selftests/lib
# shellcheck source=selftests/install/ccache.sh
source "$PERFMARK_SRC/selftests/install/ccache.sh"

# as_newcomer COMMAND...: with nothing of the checkout on the path.
as_newcomer()
{
	as_user env PATH=/usr/local/bin:/usr/bin "$@"
}

assert_dkms_built_and_loaded_it()
{
	assert_match "$(dkms status perfmark)" "$(uname -r), x86_64: installed$"
	assert_eq "perfmark $(</sys/module/perfmark/version)" "$(as_newcomer perfmark --version)"
}

assert_example_builds_and_is_reported()
{
	local examples=$1/share/doc/perfmark/examples program

	assert_match "$(as_newcomer perfmark doctor)" 'ok +versions +module [0-9.]+, library [0-9].*ok +mark'
	# shellcheck disable=SC2046 # a list of flags
	as_newcomer cc -o hello "$examples/hello.c" $(as_newcomer pkg-config --cflags --libs perfmark)
	as_newcomer cmake -S "$examples" -B build
	as_newcomer cmake --build build
	for program in ./hello build/hello; do
		as_newcomer perfmark record -- $program
		assert_match "$(as_newcomer perfmark report --format json)" '"span":"request",.*"calls":3,'
	done
	as_newcomer perfmark record --sleep -- ./hello
	assert_match "$(as_newcomer perfmark explain --span request --slowest 1)" \
		'^1 of 3 request spans.*EXTRA +SHARE +SPANS +CAUSE'
}

# assert_removal_leaves_no_file COMMAND...: while the module is in use.
#
# Of its own, depmod leaves indexes, DKMS a signing key, and the others their caches.
assert_removal_leaves_no_file()
{
	local others='/modules\.|/mok\.|/ld\.so\.cache$|/__pycache__/|/var/lib/dpkg/'

	run "$@" 3>/dev/perfmark
	assert_status 0
	assert_contains "$err" 'stays until the next boot'
	assert_eq "$(find /tmp/changes -iname '*perfmark*')" ''
	assert_eq "$(find /tmp/changes ! -type d | matching -vE "$others")" ''
	assert_eq "$(matching -l perfmark /etc/ld.so.cache /var/lib/dpkg/status \
		/lib/modules/*/modules.*)" ''
}
