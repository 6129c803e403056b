/* Darwin's sockets on Linux's, for macho-run.c. Its numbers are from XNU's bsd/sys/socket.h and bsd/netinet. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

static void fail(const char *what, const char *detail);
static int darwin_errno(int number);

enum { DARWIN_INET6 = 30, DARWIN_SOCKET_LEVEL = 0xffff, DARWIN_O_NONBLOCK = 4 };
enum { DARWIN_SO_SNDBUF = 0x1001, DARWIN_SO_NOSIGPIPE = 0x1022 };

/* Which descriptors have SO_NOSIGPIPE or F_SETNOSIGPIPE. Linux has a flag for each write in its place. */
static char is_quiet[1 << 16];
/* The SO_SNDBUF of each UDP socket, which is also its largest datagram. 0 for a stream. */
static size_t datagram_limit[1 << 16];

static int darwin_socket(int family, int type, int protocol) {
    if (family != AF_INET && family != DARWIN_INET6) return errno = EAFNOSUPPORT, -1;
    if (type != SOCK_STREAM && type != SOCK_DGRAM) return errno = EPROTOTYPE, -1;
    int fd = socket(family == AF_INET ? AF_INET : AF_INET6, type, protocol);
    if (fd >= 0) is_quiet[(uint16_t)fd] = 0, datagram_limit[(uint16_t)fd] = type == SOCK_DGRAM ? 9216 : 0;
    return fd;
}

/* An address differs only in its first two bytes: its length, and its family. */
static struct sockaddr *to_linux(const uint8_t *address, socklen_t size) {
    static struct sockaddr_in6 copy;
    int is_v4 = address[1] == AF_INET;
    if (address[0] != size || (is_v4 ? size != 16 : address[1] != DARWIN_INET6 || size != 28)) fail("bad socket address", "");
    memcpy(&copy, address, size);
    copy.sin6_family = is_v4 ? AF_INET : AF_INET6;
    return (struct sockaddr *)&copy;
}

static ssize_t from_linux(ssize_t result, struct sockaddr *address, const socklen_t *size) {
    if (result >= 0 && address) address->sa_family = *size | (address->sa_family == AF_INET ? AF_INET : DARWIN_INET6) << 8;
    return result;
}

static int option(int fd, int level, int name) {
    int value = 0;
    getsockopt(fd, level, name, &value, &(socklen_t){sizeof value});
    return value;
}
static void switch_on(int fd, int name) { setsockopt(fd, SOL_SOCKET, name, &(int){1}, sizeof(int)); }

/* Whether a socket holds exactly this address. One at [::] that takes IPv4 also holds 0.0.0.0. */
static int holds(int fd, const struct sockaddr_in6 *own, const struct sockaddr_in6 *wanted) {
    in_addr_t own_v4 = ((const struct sockaddr_in *)own)->sin_addr.s_addr;
    in_addr_t wanted_v4 = ((const struct sockaddr_in *)wanted)->sin_addr.s_addr;
    if (wanted->sin6_family == AF_INET6) return own->sin6_family == AF_INET6 && IN6_ARE_ADDR_EQUAL(&own->sin6_addr, &wanted->sin6_addr);
    if (own->sin6_family == AF_INET) return own_v4 == wanted_v4;
    return !wanted_v4 && IN6_IS_ADDR_UNSPECIFIED(&own->sin6_addr) && !option(fd, IPPROTO_IPV6, IPV6_V6ONLY);
}

/* With SO_REUSEADDR, only a listener at exactly the same address is in the way: see `in_pcbbind` in XNU. Linux also
   refuses an overlap with a wildcard, unless both sockets have SO_REUSEPORT, so this process's listeners are given that. */
static int darwin_bind(int fd, const uint8_t *address, socklen_t size) {
    struct sockaddr_in6 *wanted = (struct sockaddr_in6 *)to_linux(address, size), own;
    for (int other = 0; other < 1024 && option(fd, SOL_SOCKET, SO_REUSEADDR); other++) {
        if (!option(other, SOL_SOCKET, SO_ACCEPTCONN) || getsockname(other, &own, &(socklen_t){sizeof own})) continue;
        if (own.sin6_port != wanted->sin6_port) continue;
        if (holds(other, &own, wanted)) return errno = EADDRINUSE, -1;
        switch_on(other, SO_REUSEPORT), switch_on(fd, SO_REUSEPORT);
    }
    return bind(fd, wanted, size);
}

/* On Darwin old connections never stop a socket that has SO_REUSEADDR. On Linux their listener must have had it too. */
static int darwin_listen(int fd, int backlog) { return switch_on(fd, SO_REUSEADDR), listen(fd, backlog); }

/* The list is Linux's own, whose entries start alike. */
static int darwin_getifaddrs(struct ifaddrs **first) {
    if (getifaddrs(first)) return -1;
    for (struct ifaddrs *entry = *first; entry; entry = entry->ifa_next) {
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : 0;
        if (family == AF_INET || family == AF_INET6) from_linux(0, entry->ifa_addr, &(socklen_t){family == AF_INET ? 16 : 28});
        else entry->ifa_addr = 0;
    }
    return 0;
}

/* A connection that was reset, or has ended both ways. XNU then refuses `setsockopt` and `getpeername` as invalid. */
static int is_shut(int fd) {
    struct pollfd watch = {fd, POLLRDHUP};
    return poll(&watch, 1, 0) == 1 && watch.revents & POLLRDHUP && watch.revents & POLLHUP;
}

static int darwin_connect(int fd, const uint8_t *address, socklen_t size) { return connect(fd, to_linux(address, size), size); }
static int darwin_getsockname(int fd, struct sockaddr *address, socklen_t *size) {
    return from_linux(getsockname(fd, address, size), address, size);
}
static int darwin_getpeername(int fd, struct sockaddr *address, socklen_t *size) {
    if (is_shut(fd)) return errno = EINVAL, -1;
    return from_linux(getpeername(fd, address, size), address, size);
}

/* The new socket inherits the listener's mode. */
static int darwin_accept(int fd, struct sockaddr *address, socklen_t *size) {
    int accepted = accept4(fd, address, size, fcntl(fd, F_GETFL) & O_NONBLOCK ? SOCK_NONBLOCK : 0);
    if (accepted >= 0) is_quiet[(uint16_t)accepted] = is_quiet[(uint16_t)fd], datagram_limit[(uint16_t)accepted] = 0;
    return from_linux(accepted, address, size);
}

static int no_flags(int flags) {
    if (flags) fail("no flag of send or recv is translated", "");
    return 0;
}

static ssize_t darwin_sendto(int fd, const void *bytes, size_t count, int flags, const uint8_t *to, socklen_t size) {
    if (datagram_limit[(uint16_t)fd] && count > datagram_limit[(uint16_t)fd]) return errno = EMSGSIZE, -1;
    flags = no_flags(flags) | (is_quiet[(uint16_t)fd] ? MSG_NOSIGNAL : 0);
    return sendto(fd, bytes, count, flags, to ? to_linux(to, size) : 0, size);
}
static ssize_t darwin_send(int fd, const void *bytes, size_t count, int flags) {
    return darwin_sendto(fd, bytes, count, flags, 0, 0);
}
static ssize_t darwin_recvfrom(int fd, void *buffer, size_t count, int flags, struct sockaddr *from, socklen_t *size) {
    return from_linux(recvfrom(fd, buffer, count, no_flags(flags), from, size), from, size);
}
static ssize_t darwin_recv(int fd, void *buffer, size_t count, int flags) { return recv(fd, buffer, count, no_flags(flags)); }

static void translate_option(int *level, int *name) {
    static const int options[][4] = {
        {DARWIN_SOCKET_LEVEL, 4, SOL_SOCKET, SO_REUSEADDR}, {DARWIN_SOCKET_LEVEL, 8, SOL_SOCKET, SO_KEEPALIVE},
        {DARWIN_SOCKET_LEVEL, 0x20, SOL_SOCKET, SO_BROADCAST}, {DARWIN_SOCKET_LEVEL, 0x1005, SOL_SOCKET, SO_SNDTIMEO},
        {DARWIN_SOCKET_LEVEL, 0x1006, SOL_SOCKET, SO_RCVTIMEO}, {DARWIN_SOCKET_LEVEL, 0x1007, SOL_SOCKET, SO_ERROR},
        {6, 1, IPPROTO_TCP, TCP_NODELAY}, {0, 4, IPPROTO_IP, IP_TTL},
        {41, 4, IPPROTO_IPV6, IPV6_UNICAST_HOPS}, {41, 27, IPPROTO_IPV6, IPV6_V6ONLY},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (*level == options[i][0] && *name == options[i][1]) {
            *level = options[i][2], *name = options[i][3];
            return;
        }
    fail("no such socket option", "");
}

static int darwin_setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
    if (is_shut(fd)) return errno = EINVAL, -1;
    if (level == DARWIN_SOCKET_LEVEL && name == DARWIN_SO_SNDBUF && datagram_limit[(uint16_t)fd])
        return datagram_limit[(uint16_t)fd] = *(const int *)value, 0;
    if (level == DARWIN_SOCKET_LEVEL && name == DARWIN_SO_NOSIGPIPE) return is_quiet[(uint16_t)fd] = *(const int *)value != 0, 0;
    translate_option(&level, &name);
    struct timeval time;
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) {
        const struct { int64_t seconds; int32_t microseconds; } *given = value;
        time = (struct timeval){given->seconds, given->microseconds}, value = &time;
    }
    return setsockopt(fd, level, name, value, size);
}

static int darwin_getsockopt(int fd, int level, int name, void *value, socklen_t *size) {
    translate_option(&level, &name);
    int result = getsockopt(fd, level, name, value, size);
    if (!result && level == SOL_SOCKET && name == SO_ERROR) *(int *)value = darwin_errno(*(int *)value);
    return result;
}

#if defined(__aarch64__) /* Apple passes variadic arguments on the stack. */
static int darwin_fcntl(int fd, int command, long x2, long x3, long x4, long x5, long x6, long x7, int value) {
#else
static int darwin_fcntl(int fd, int command, int value) {
#endif
    enum { FULL_SYNC = 51, DUPLICATE = 67, SET_NO_SIGPIPE = 73, GET_NO_SIGPIPE = 74 };
    if (command == FULL_SYNC) return fsync(fd);
    if (command == DUPLICATE) return fcntl(fd, F_DUPFD_CLOEXEC, value);
    if (fcntl(fd, F_GETFD) < 0) return -1;
    if (command == 1) return fcntl(fd, F_GETFD);
    if (command == SET_NO_SIGPIPE) return is_quiet[(uint16_t)fd] = value != 0, 0;
    if (command == GET_NO_SIGPIPE) return is_quiet[(uint16_t)fd];
    if (command == 2 && value == 1) return fcntl(fd, F_SETFD, FD_CLOEXEC);
    if (command != 4 || value & ~DARWIN_O_NONBLOCK) fail("this fcntl is not translated", "");
    return fcntl(fd, F_SETFL, value ? O_NONBLOCK : 0);
}

/* Darwin's `struct addrinfo` has the name before the address. The list is changed in place, and back to be freed. */
static void swap_fields(struct addrinfo *entry) {
    void *address = entry->ai_addr;
    entry->ai_addr = (void *)entry->ai_canonname, entry->ai_canonname = address;
}
static int darwin_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **first) {
    int result = getaddrinfo(name, service, hints, first);
    if (result) return result == EAI_NONAME ? 8 : result == EAI_NODATA ? 7 : 2;
    for (struct addrinfo *entry = *first; entry; entry = entry->ai_next)
        from_linux(0, entry->ai_addr, &entry->ai_addrlen), swap_fields(entry);
    return 0;
}
static void darwin_freeaddrinfo(struct addrinfo *first) {
    for (struct addrinfo *entry = first; entry; entry = entry->ai_next) swap_fields(entry);
    freeaddrinfo(first);
}

/* `poll` and `shutdown` have the same numbers on both. */
#define TRANSLATED(name) {"_" #name, darwin_##name}
#define SOCKET_IMPORTS \
    SAME(poll), SAME(shutdown), SAME(freeifaddrs), TRANSLATED(getifaddrs), TRANSLATED(listen), \
    TRANSLATED(socket), TRANSLATED(bind), TRANSLATED(connect), TRANSLATED(getaddrinfo), TRANSLATED(freeaddrinfo), \
    TRANSLATED(getsockname), TRANSLATED(getpeername), TRANSLATED(accept), TRANSLATED(send), TRANSLATED(sendto), \
    TRANSLATED(recv), TRANSLATED(recvfrom), TRANSLATED(setsockopt), TRANSLATED(getsockopt), TRANSLATED(fcntl)

