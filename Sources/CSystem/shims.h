#include <systemd/sd-daemon.h>
#include <yaml.h>
