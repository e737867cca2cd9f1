// The libraries behind sources, sinks and recordings, and the macros of theirs that Swift cannot import.
#pragma once

#include <alsa/asoundlib.h>
#include <dlfcn.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/base64.h>
#include <libavutil/hash.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
#include <libyuv.h>
#include <linux/videodev2.h>
#include <signal.h>
#include <spawn.h>
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

static const int SHIM_AVERROR_EOF = AVERROR_EOF;
static const int SHIM_AVERROR_EXIT = AVERROR_EXIT;
static const int SHIM_AVERROR_INVALIDDATA = AVERROR_INVALIDDATA;
static const int SHIM_AVERROR_NO_ENCODER = AVERROR_ENCODER_NOT_FOUND;
static const int SHIM_AVERROR_HTTP_BAD_REQUEST = AVERROR_HTTP_BAD_REQUEST;
static const int SHIM_AVERROR_HTTP_UNAUTHORIZED = AVERROR_HTTP_UNAUTHORIZED;
static const int SHIM_AVERROR_HTTP_FORBIDDEN = AVERROR_HTTP_FORBIDDEN;
static const int SHIM_AVERROR_HTTP_OTHER_4XX = AVERROR_HTTP_OTHER_4XX;
static const int SHIM_AVERROR_HTTP_SERVER_ERROR = AVERROR_HTTP_SERVER_ERROR;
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

// libsrt, which FFmpeg may have been built with, prints a line of its own for each refused connection.

static inline void shim_silence_srt(void) {
  void *program = dlopen(NULL, RTLD_LAZY);
  if (!program) return;
  void (*set_log_level)(int) = (void (*)(int))dlsym(program, "srt_setloglevel");
  if (set_log_level) set_log_level(0);
  dlclose(program);
}

// Lets a pipe hold more. Swift imports no F_SETPIPE_SZ, which is a GNU extension.
static inline void shim_grow_pipe(int descriptor, int size) {
  const int set_pipe_size = 1031;
  fcntl(descriptor, set_pipe_size, size);
}

// Programs as sources. Swift imports the C library without its GNU extensions.

extern char **environ;
int pipe2(int descriptors[2], int flags);
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int from);

// Starts a program in a process group of its own, with default signals, no input and none of this process's files.
// Returns 0, or an errno value.
static inline int shim_spawn(char *const arguments[], pid_t *id, int *output, int *errors) {
  int out[2], err[2];
  if (pipe2(out, O_CLOEXEC) != 0) return errno;
  if (pipe2(err, O_CLOEXEC) != 0) {
    int code = errno;
    close(out[0]);
    close(out[1]);
    return code;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  int status = posix_spawnp(id, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(out[1]);
  close(err[1]);
  if (status != 0) {
    close(out[0]);
    close(err[0]);
  }
  *output = out[0];
  *errors = err[0];
  return status;
}

// Leaves the process to be reaped.
static inline bool shim_has_exited(pid_t id) {
  siginfo_t info = {0};
  return waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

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
