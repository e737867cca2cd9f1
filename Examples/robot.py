"""A robot that is steered from the page's arrow keys, or by any WHEP viewer that opens a data channel.

peerd publish /dev/video0 --listen 0.0.0.0:8443 --token-file token --print-messages --json | python3 robot.py
"""

import json
import sys

# The speeds of the left and the right wheel.
WHEELS = {"forward": (1, 1), "back": (-1, -1), "left": (-1, 1), "right": (1, -1), "stop": (0, 0)}


def drive(left: int, right: int) -> None:
    """Put your motor driver here."""
    print(f"wheels {left} {right}", flush=True)


for line in sys.stdin:
    event = json.loads(line)
    if event["event"] == "message" and event["text"] in WHEELS:
        drive(*WHEELS[event["text"]])
    elif event["event"] == "channelClosed":
        # The driver has left, or has lost the connection.
        drive(*WHEELS["stop"])
