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
#include <stdbool.h>
#include <sys/ioctl.h>

static const int SHIM_AVERROR_EOF = AVERROR_EOF;
static const int SHIM_AVERROR_EXIT = AVERROR_EXIT;
static const int SHIM_AVERROR_INVALIDDATA = AVERROR_INVALIDDATA;
static const int64_t SHIM_NO_TIMESTAMP = INT64_MIN;

// What differs between FFmpeg 5.1 and 8.1.

static inline bool shim_is_interlaced(const AVFrame *frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
  return frame->interlaced_frame;
#endif
}

static inline void shim_mark_interlaced(AVFrame *frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  frame->flags |= AV_FRAME_FLAG_INTERLACED;
#else
  frame->interlaced_frame = 1;
#endif
}

static inline const uint8_t *shim_display_matrix(const AVStream *stream, size_t *size) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const AVCodecParameters *parameters = stream->codecpar;
  const AVPacketSideData *found =
      av_packet_side_data_get(parameters->coded_side_data, parameters->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  *size = found ? found->size : 0;
  return found ? found->data : NULL;
#else
  return av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, size);
#endif
}

// The list ends with AV_PIX_FMT_NONE. It is NULL for an encoder that does not say.
static inline const enum AVPixelFormat *shim_pixel_formats(const AVCodec *codec) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
  const void *formats = NULL;
  avcodec_get_supported_config(NULL, codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, NULL);
  return (const enum AVPixelFormat *)formats;
#else
  return codec->pix_fmts;
#endif
}

#ifdef AV_PROFILE_H264_HIGH
static const int SHIM_PROFILE_H264_HIGH = AV_PROFILE_H264_HIGH;
#else
static const int SHIM_PROFILE_H264_HIGH = FF_PROFILE_H264_HIGH;
#endif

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
