#!/usr/bin/env bash
# Builds each target of the Dockerfile and asks it for a prediction, with no Docker engine and no registry.
# Run it as root on Debian 12, with buildah, debootstrap and curl. Debian's own Python 3.11 stands in for
# the base image. The `meaning` target downloads an encoder.
set -euo pipefail
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker

work=$(mktemp -d)
trap 'pkill -f "serve --host 127.0.0.1 --port $port" || true; sleep 2; rm -rf --one-file-system "$work"' EXIT
port=18000
buildah() { command buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }

debootstrap --variant=minbase --include=python3-venv,python-is-python3,ca-certificates bookworm "$work/base" >/dev/null
cp /etc/ssl/certs/ca-certificates.crt "$work/base/etc/ssl/certs/"  # in case a proxy has a certificate of its own
base=$(buildah from scratch)
buildah add --quiet "$base" "$work/base" / >/dev/null
certificates=/etc/ssl/certs/ca-certificates.crt
buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin --env PIP_CERT=$certificates --env SSL_CERT_FILE=$certificates "$base"
buildah commit --quiet --rm "$base" "docker.io/library/$(awk '/^FROM/ { print $2; exit }' Dockerfile)" >/dev/null

for target in default meaning; do
    [ $target = default ] && chosen=() || chosen=(--target $target)
    buildah build --quiet --pull-never "${chosen[@]}" --tag "bayeskeep:$target" . >/dev/null
    container=$(buildah from --pull-never "bayeskeep:$target")
    inside() { buildah run --env HF_HUB_DISABLE_XET=1 "$container" -- "$@"; }
    echo "$target: user $(inside id -u), $(inside du -sm /opt/bayeskeep | cut -f1) MiB installed"
    model=spam
    if [ $target = meaning ]; then
        model=messages
        inside bayeskeep train $model - --encoder Xenova/all-MiniLM-L6-v2 <models/spam-examples.jsonl
    fi
    started=$SECONDS
    inside bayeskeep serve --host 127.0.0.1 --port $port &
    curl -fsS --retry 60 --retry-delay 1 --retry-connrefused "127.0.0.1:$port/predict" \
        -d "{\"model\": \"$model\", \"inputs\": \"Claim your free prize now!\"}" 2>/dev/null | grep '"predictions":\["spam"\]'
    echo "$target: answered after $((SECONDS - started)) s"
    pkill -f "bin/bayeskeep serve --host 127.0.0.1 --port $port"
    wait
    buildah rm "$container" >/dev/null
done
