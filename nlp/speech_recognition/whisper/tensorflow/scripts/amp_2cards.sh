#!/usr/bin/env bash
# Generated from model.yaml.
exec python3 "$(dirname "${BASH_SOURCE[0]}")/../../../../../tools/trainzoo" train "$(dirname "${BASH_SOURCE[0]}")/.." --cards 2 --amp "$@"
