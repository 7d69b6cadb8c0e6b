#!/bin/sh
# Makes the recording, its truth and its route model again. Needs `streamact` on the PATH.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

streamact simulate lobby --faults 0.2 --out lobby.csv --truth lobby.truth.csv
streamact simulate lobby --seed 1 --seconds 1800 --out "$scratch/tracks.csv" --labels "$scratch/labels.csv"
streamact train "$scratch/tracks.csv" --labels "$scratch/labels.csv" --false-alarms 0.01 --out lobby.routes
