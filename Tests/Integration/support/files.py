"""Awkward media files, made on demand, and FFmpeg's own reading of them."""

import json
import subprocess

import av
import numpy as np

PATTERN = "-f lavfi -i testsrc2=s=320x240:r=30:d=1.5"
X264 = "-c:v libx264 -threads 1 -preset veryfast"
RECIPES = {
    "bframes.mp4": f"{PATTERN} {X264} -bf 3 -x264-params b-adapt=0",
    "flat.mp4": f"{PATTERN} {X264} -bf 0",
    "rot90.mp4": "-i flat.mp4 -c copy -metadata:s:v rotate=90",
    "rot180.mp4": "-i flat.mp4 -c copy -metadata:s:v rotate=180",
    "vfr.mp4": f"-f lavfi -i testsrc2=r=30:d=3 -vf select='lt(t,1)+not(mod(n,10))' -fps_mode vfr {X264} -bf 0",
    "late.ts": f"{PATTERN} -f lavfi -i sine=d=1.5 {X264} -bf 0 -c:a aac -output_ts_offset 3600",
    "slices.mp4": f"{PATTERN} {X264} -profile:v baseline -x264-params slices=4",
    "odd.webm": "-f lavfi -i testsrc=s=321x241:r=30:d=1.5 -c:v libvpx -deadline realtime -pix_fmt yuv420p",
    "odd444.mkv": f"-f lavfi -i testsrc=s=321x241:r=30:d=1.5 {X264} -bf 0 -pix_fmt yuv444p",
    "tenbit.mkv": f"{PATTERN} {X264} -bf 0 -pix_fmt yuv420p10le",
    "interlaced.ts": f"-f lavfi -i testsrc2=s=320x240:r=60:d=1.5 -vf interlace -flags +ildct+ilme {X264} -bf 0",
    "webcam422.avi": f"{PATTERN} -c:v mjpeg -q:v 3 -pix_fmt yuvj422p",
    "fullrange.mkv": f"{PATTERN} -vf scale=out_range=pc -color_range pc -c:v ffv1",
    "bt709.mp4": f"{PATTERN} -vf scale=in_color_matrix=bt601:out_color_matrix=bt709 -colorspace bt709 {X264}",
    "anamorphic.mp4": f"{PATTERN} -vf setsar=4/3 {X264} -bf 0",
    "fps60.mp4": f"-f lavfi -i testsrc2=s=320x240:r=60:d=1 {X264} -bf 0",
    "small.h264": f"-f lavfi -i testsrc2=s=320x180:r=30:d=1 {X264} -bf 0",
    "large.h264": f"-f lavfi -i testsrc2=s=640x360:r=30:d=1 {X264} -bf 0",
    "reschange.h264": "-i concat:small.h264|large.h264 -c copy",
    "still.png": f"{PATTERN} -frames:v 1",
    "mono441.m4a": "-f lavfi -i sine=r=44100:d=4 -ac 1 -c:a aac",
    "centre51.mka": "-f lavfi -i sine=r=48000:d=4 -af pan=5.1|FC=c0 -c:a ac3",
    "opus60.ogg": "-f lavfi -i sine=r=48000:d=4 -c:a libopus -frame_duration 60",
    "cover.mp3": "-f lavfi -i sine=d=4 -f lavfi -i color=red:s=64x64:r=1:d=1 -map 0 -map 1 -c:v mjpeg "
    "-disposition:v attached_pic",
}


def make(folder, name):
    if not (path := folder / name).exists():
        for other in RECIPES:
            if other != name and other in RECIPES[name]:
                make(folder, other)
        subprocess.run(["ffmpeg", "-v", "error", *RECIPES[name].split(), name], cwd=folder, check=True)
    return path


def as_ffmpeg_shows_it(path, width, height):
    """The first picture in RGB, after FFmpeg's own rotation and colour conversion."""
    command = ["ffmpeg", "-v", "error", "-i", path, "-frames:v", "1", "-s", f"{width}x{height}", "-pix_fmt", "rgb24"]
    data = subprocess.run([*command, "-f", "rawvideo", "-"], check=True, capture_output=True).stdout
    return np.frombuffer(data, np.uint8).reshape(height, width, 3)


def decoded_pictures(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="gray").tobytes() for frame in container.decode(video=0)]


def ffprobe(path, *options):
    command = ["ffprobe", "-v", "error", "-of", "json", *options, path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def pitch(samples, rate):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def is_no_signal(picture):
    """The filler is white letters on dark blue."""
    red, green, blue = picture.to_ndarray(format="rgb24")[4, 4].astype(int)
    return red < 40 and green < 40 and 120 < blue < 180 and picture.to_ndarray(format="gray").max() > 200
