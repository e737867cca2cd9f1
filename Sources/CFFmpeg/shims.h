// The libraries behind sources and recordings, and the macros of theirs that Swift cannot import.
#pragma once

#include <alsa/asoundlib.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
#include <libyuv.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>

static const int SHIM_AVERROR_EOF = AVERROR_EOF;
static const int SHIM_AVERROR_EXIT = AVERROR_EXIT;
static const int SHIM_AVERROR_INVALIDDATA = AVERROR_INVALIDDATA;
static const int64_t SHIM_NO_TIMESTAMP = INT64_MIN;

// V4L2

#define SHIM_REQUEST(name) static const unsigned long SHIM_##name = name
SHIM_REQUEST(VIDIOC_QUERYCAP);
SHIM_REQUEST(VIDIOC_ENUM_FMT);
SHIM_REQUEST(VIDIOC_ENUM_FRAMESIZES);
SHIM_REQUEST(VIDIOC_ENUM_FRAMEINTERVALS);
SHIM_REQUEST(VIDIOC_S_FMT);
SHIM_REQUEST(VIDIOC_S_PARM);
SHIM_REQUEST(VIDIOC_REQBUFS);
SHIM_REQUEST(VIDIOC_QUERYBUF);
SHIM_REQUEST(VIDIOC_QBUF);
SHIM_REQUEST(VIDIOC_DQBUF);
SHIM_REQUEST(VIDIOC_STREAMON);
SHIM_REQUEST(VIDIOC_STREAMOFF);

static inline int shim_ioctl(int descriptor, unsigned long request, void *argument) {
  int status;
  do status = ioctl(descriptor, request, argument);
  while (status < 0 && errno == EINTR);
  return status;
}

// ALSA prints its errors unless it is given a handler, which is variadic.

static inline void shim_ignore_alsa_error(const char *file, int line, const char *function, int code,
                                          const char *format, ...) {}
static inline void shim_silence_alsa(void) { snd_lib_error_set_handler(shim_ignore_alsa_error); }
