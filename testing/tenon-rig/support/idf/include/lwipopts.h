/* The choices of ESP-IDF's components/lwip/port that decide what lwip/sockets.h declares. */
#pragma once
#include <sys/poll.h>
#include <sys/time.h>
#define LWIP_IPV6 1
#define LWIP_DNS 1
#define LWIP_COMPAT_SOCKETS 0
#define LWIP_TIMEVAL_PRIVATE 0
#define MEMP_NUM_NETCONN 10
#define LWIP_SOCKET_OFFSET (FD_SETSIZE - MEMP_NUM_NETCONN)
