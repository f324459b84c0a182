#!/usr/bin/env bash
# Packages an installation, without root or a container engine.
# Usage: package.sh PREFIX OUT [tarball|deb|image|notices]...
# $EXTRA_NOTICES is a file with the licences of what does not come from Debian.
set -euo pipefail
umask 022
prefix=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
shift 2
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
version=$("$prefix/bin/jvmtap" --version)
architecture=$(dpkg --print-architecture)
summary="Tells why a JVM is slow or growing"
# Times in the archives come from here, so that the same files give the same bytes.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date +%s)}
created=$(date -u -d "@$SOURCE_DATE_EPOCH" +%FT%TZ)

archive() { tar --sort=name --mtime="$created" --owner=0 --group=0 --numeric-owner -c "$@"; }

notices() {
  echo "jvmtap contains, or is shipped with, the following works of others."
  local package file
  while read -r package; do
    printf '\n\n======== %s %s\n\n' "$package" "$(dpkg-query -W -f '${Version}\n' "$package" | head -1)"
    cat "/usr/share/doc/$package/copyright"
  done < <(grep -v '^#' deploy/package/third_party.txt)
  for file in /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1} ${EXTRA_NOTICES:-}; do
    printf '\n\n======== %s\n\n' "${file##*/}"
    cat "$file"
  done
}

# Puts the programs, the agent and the licences under a directory.
lay_out() {
  mkdir -p "$1/share/doc/jvmtap"
  cp -rL --no-preserve=mode "$prefix/bin" "$prefix/lib" "$1"
  chmod 755 "$1"/bin/*
  install -m 644 LICENSE "$1/share/doc/jvmtap"
  notices >"$1/share/doc/jvmtap/THIRD_PARTY_NOTICES"
}

add_manual() {
  cp -rL --no-preserve=mode README.md docs deploy "$1/share/doc/jvmtap"
  rm -r "$1"/share/doc/jvmtap/deploy/package
  find "$1/share/doc/jvmtap" -name BUILD -delete
}

make_tarball() {
  lay_out "$work/jvmtap-$version"
  add_manual "$work/jvmtap-$version"
  archive -C "$work" "jvmtap-$version" | gzip -n >"$out/jvmtap-$version-linux-$architecture.tar.gz"
}

make_deb() {
  local root=$work/deb depends
  lay_out "$root/usr"
  add_manual "$root/usr"
  mv "$root"/usr/share/doc/jvmtap/{LICENSE,copyright}
  install -D -m 644 -t "$root/lib/systemd/system" deploy/systemd/jvmtapd.service
  install -D -m 644 deploy/systemd/jvmtap.sysusers "$root/usr/lib/sysusers.d/jvmtap.conf"
  install -D -m 755 -t "$root/DEBIAN" deploy/package/{postinst,prerm}
  install -D /dev/null "$work/debian/control"
  depends=$(cd "$work" && dpkg-shlibdeps -O "$root"/usr/bin/*)
  cat >"$root/DEBIAN/control" <<END
Package: jvmtap
Version: $version
Architecture: $architecture
Maintainer: The jvmtap project
Section: java
Priority: optional
Installed-Size: $(du -sk --apparent-size "$root" | cut -f1)
Depends: ${depends#*=}
Description: $summary
 A JVMTI agent, a daemon and a client that show who holds a lock, what stopped
 the world and where the memory went.
END
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out/jvmtap_${version}_$architecture.deb" >/dev/null
}

make_image() {
  local root=$work/root image=$work/oci:$version library
  lay_out "$root/usr"
  ldd "$root"/usr/bin/* | grep -oP '\s\K/\S+' | sort -u | while read -r library; do
    install -D "$library" "$root$library"
  done
  mkdir -p "$root"/{dev,etc,proc,sys,tmp}
  echo 'jvmtap:x:7380:7380::/var/lib/jvmtap:' >"$root/etc/passwd"
  echo 'jvmtap:x:7380:' >"$root/etc/group"
  mkdir -p "$root"/{run,var/lib} "$work"/own/{run,var/lib}/jvmtap
  archive -f "$work/layer.tar" -C "$root" .
  # A new named volume takes the owner of the directory that it is mounted on.
  tar --mtime="$created" --owner=:7380 --group=:7380 --numeric-owner -rf "$work/layer.tar" \
    -C "$work/own" ./run/jvmtap ./var/lib/jvmtap

  umoci init --layout "$work/oci"
  umoci new --image "$image"
  umoci raw add-layer --history.created "$created" --image "$image" "$work/layer.tar"
  umoci config --no-history --image "$image" --created "$created" --architecture "$architecture" \
    --config.user 7380:7380 --config.entrypoint /usr/bin/jvmtapd \
    --config.env PATH=/usr/bin \
    --config.env TMPDIR=/var/lib/jvmtap \
    --config.env JVMTAP_DIR=/run/jvmtap \
    --config.env JVMTAP_DATA_DIR=/var/lib/jvmtap \
    --config.env JVMTAP_API_SOCKET=/var/lib/jvmtap/api.sock \
    --config.env JVMTAP_SERVER=/var/lib/jvmtap/api.sock \
    --config.env JVMTAP_DISCOVER=none \
    --config.label "org.opencontainers.image.title=jvmtap" \
    --config.label "org.opencontainers.image.description=$summary" \
    --config.label "org.opencontainers.image.version=$version" \
    --config.label "org.opencontainers.image.licenses=Apache-2.0"
  umoci gc --layout "$work/oci"
  chmod -R a+rX "$work/oci"
  archive -f "$out/jvmtap-$version-$architecture.oci.tar" -C "$work/oci" oci-layout index.json blobs
}

(($#)) || set -- tarball deb image notices
for kind; do
  case $kind in
    tarball) make_tarball ;;
    deb) make_deb ;;
    image) make_image ;;
    notices) notices >"$out/THIRD_PARTY_NOTICES" ;;
    *) echo "package.sh: '$kind' is not tarball, deb, image or notices" >&2 && exit 2 ;;
  esac
done
