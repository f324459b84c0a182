#!/usr/bin/env bash
# Runs a script with the packages of @npm. Arguments: @npm's node, the script and its arguments.
NODE_PATH=$(dirname "$(realpath "${1%/node}/package-lock.json")")/node_modules exec "$1" --test-reporter=spec "${@:2}"
