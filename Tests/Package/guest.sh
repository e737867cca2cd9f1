#!/bin/sh
# Runs in the container once it has booted, and leaves its results for test_package.py.
set -eux
cd /results
until_live() { until [ "$(peerd status | grep -c ' live ')" = "$1" ]; do sleep 1; done; }
pid() { systemctl show --property MainPID --value peerd; }

peerd loopback --size 320x240 --json >loopback.json
systemd-analyze security peerd.service >security.txt
cp "/proc/$(pid)/status" process.txt

first=$(pid)
cat >/etc/peerd/peerd.yaml <<'CONFIG'
x-room: &room {room: lab, token: "${credential:token}"}
serve:
  rooms: {token: "${credential:token}"}
publish:
  clip: {<<: *room, source: /srv/clip.mp4, loop: yes, to: "ws://127.0.0.1:8443/room"}
record:
  lab: {<<: *room, from: "ws://127.0.0.1:8443/room", out: /var/lib/peerd/recordings}
CONFIG
systemctl reload peerd
until_live 3
echo "sevre:" >>/etc/peerd/peerd.yaml
if systemctl reload peerd; then exit 1; fi
sed -i '$d' /etc/peerd/peerd.yaml
if peerd ctl record from=ws://127.0.0.1:8443/room out=/srv/open 2>sandbox.txt; then exit 1; fi
sleep 12
[ "$(pid)" = "$first" ]
systemctl stop peerd
cp -r /var/lib/peerd/recordings .

systemctl start peerd.socket
until_live 3
second=$(pid)
kill -STOP "$second"
while [ "$(pid)" = "$second" ]; do sleep 1; done
until_live 3

journalctl --output json --unit peerd >journal.json
dpkg --purge peerd
if systemctl is-active peerd.service peerd.socket; then exit 1; fi
touch finished
