# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2030,SC2031 # with_apt passes $state down
#
# Downloads and unpacks packages of any Debian suite and architecture. It uses
# an apt state of its own in the cache: it needs no root, installs nothing and
# leaves the machine's sources alone.

# shellcheck source=selftests/vm/cache.sh
source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

# mirror [-security]: the address at which this machine gets its own release.
mirror()
{
	local codename

	codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
		awk -v suite="$codename${1:-}" \
			'$1 == suite && $2 == "main" && !found++ { print $3 }'
}

apt_sources()
{
	local suite=$1 release=${1%-backports} main security
	local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	main=${PERFMARK_MIRROR:-$(mirror)}
	security=${PERFMARK_SECURITY_MIRROR:-$(mirror -security)}
	[[ $main ]] || die "apt's sources name no Debian mirror; set PERFMARK_MIRROR"

	echo "deb $key $main $release main"
	[[ ! $security ]] || echo "deb $key $security $release-security main"
	[[ $suite == "$release" ]] || echo "deb $key $main $suite main"
}

apt_settings()
{
	cat <<-EOF
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Architectures;
		APT::Architecture "$2";
		APT::Architectures { "$2"; };
		APT::Default-Release "";
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dir::Cache "$1";
		Dir::State "$1";
		Dir::State::status "/dev/null";
		Dir::Etc::SourceList "$1/sources.list";
		Dir::Etc::SourceParts "/dev/null";
		Dir::Etc::Preferences "$1/preferences";
		Dir::Etc::PreferencesParts "/dev/null";
	EOF
}

# with_apt SUITE ARCH COMMAND...: runs COMMAND with $state naming apt's
# directory for that suite. Versions change every few weeks and old ones
# leave the mirror, so lists older than an hour are fetched again.
with_apt()
(
	state=$cache/apt/$1-$2

	mkdir -p "$state"/{lists,archives}/partial
	exec 8>"$state/in-use"
	flock 8
	if [[ ! $(find "$state" -maxdepth 1 -name updated -mmin -60) ]]; then
		apt_sources "$1" >"$state/sources.list"
		apt_settings "$state" "$2" >"$state/apt.conf"
		printf 'Package: *\nPin: release a=/-backports$/\nPin-Priority: 500\n' \
			>"$state/preferences"
		apt-get -c "$state/apt.conf" -qq --error-on=any update >&2
		touch "$state/updated"
	fi
	"${@:3}"
)

# Under with_apt: prints PACKAGE... and all that they depend on.
resolve()
{
	apt-get -c "$state/apt.conf" --simulate install "$@" | awk '$1 == "Inst" { print $2 }'
}

# Under with_apt: unpacks exactly PACKAGE... into the current directory.
unpack()
{
	local dir deb

	for dir in bin sbin lib lib64; do
		mkdir -p "usr/$dir"
		ln -sfn "usr/$dir" "$dir"
	done
	mkdir .debs
	(cd .debs && apt-get -c "$state/apt.conf" -qq download "$@")
	for deb in .debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x --keep-directory-symlink --no-same-owner \
				--exclude=./usr/share/{doc,man,locale}
	done
	rm -r .debs
}

# Under with_apt: unpacks PACKAGE... and their dependencies, as a tree whose
# links stay inside it.
unpack_with_dependencies()
{
	local packages link

	packages=$(resolve "$@")
	# shellcheck disable=SC2086 # a list of words
	unpack $packages
	find usr -type l -lname '/*' | while read -r link; do
		ln -sfnr "$PWD$(readlink "$link")" "$link"
	done
}

# relocate ROOT PATH...: makes the x86-64 programs under each PATH use ROOT's
# loader and libraries, so that those of a newer release run without a chroot.
relocate()
{
	local libs=$1/usr/lib/x86_64-linux-gnu program

	find "${@:2}" -type f -executable | while read -r program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		patchelf --force-rpath --set-rpath "$libs" "$program"
		patchelf --set-interpreter "$libs/ld-linux-x86-64.so.2" "$program"
	done
}

fetch_kernel_source()
{
	with_apt bookworm amd64 unpack linux-source-6.12
	mv usr/src/linux-source-*.tar.xz linux.tar.xz
	rm -r usr bin sbin lib lib64
}

# unpack_kernel_source [PATH...]: Debian's kernel source, or those parts of it.
unpack_kernel_source()
{
	local dir

	dir=$(cached linux-source fetch_kernel_source)
	xz -T0 -dc "$dir/linux.tar.xz" |
		tar -x --strip-components=1 --no-same-owner --wildcards \
			--no-wildcards-match-slash "${@/#/*/}"
}
