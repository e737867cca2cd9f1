#!/bin/sh
# Runs in the emulated machine, and leaves its results for test_devices.py. Emulation is slow, so pictures are small.
set -eu
export LD_LIBRARY_PATH="$PWD"
room=ws://127.0.0.1:8443/room
microphone=alsa:hw:CARD=Loopback,DEV=1

# There is no udev here to make the stable link.
mkdir -p /dev/v4l/by-id
ln -s ../../video0 /dev/v4l/by-id/test-camera
./peerd devices --json >devices.json
setpriv --reuid 65534 --regid 65534 --clear-groups ./peerd devices >unprivileged.txt
./peerd probe /dev/v4l/by-id/test-camera --size 480x270 --fps 15 --json >probe.json
./peerd loopback /dev/video0 --json >plain.json || true

aplay --quiet --device hw:Loopback,0 tone.wav &
sleep 1
./peerd loopback /dev/video0 --size 320x180 --fps 10 --audio-from $microphone --json >with-sound.json || true

# The second cable of the loopback card takes the speaker's sound back in.
./peerd publish tone.wav --listen 8444 2>tone.log &
talker=$!
until grep -q Publishing tone.log; do sleep 1; done
./peerd play --from ws://127.0.0.1:8444/room --to alsa:hw:Loopback,0,1 2>play.log &
player=$!
until grep -q Playing play.log; do sleep 1; done
sleep 3
arecord --quiet --device plughw:Loopback,1,1 --format S16_LE --rate 48000 --duration 5 speaker.wav
kill $player $talker
wait $player

./peerd publish /dev/video0 --size 320x180 --fps 5 --audio-from $microphone 2>publish.log &
until grep -q Publishing publish.log; do sleep 1; done
./peerd record --from $room --out sound --wav --channels 1 --duration 15
./peerd record --from $room --out unplugged >record.log &
recorder=$!
until [ -s record.log ]; do sleep 1; done
v4l2-ctl --set-ctrl disconnect=1
until grep -q "is delivering" publish.log || [ $((waited = ${waited:-0} + 1)) -gt 10 ]; do
  sleep 1
  # vivid comes back only as a new device.
  [ "$waited" != 3 ] || { busybox rmmod vivid && busybox insmod /modules/*vivid.ko; }
done
sleep 3
kill $recorder
wait $recorder
