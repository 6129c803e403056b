/* A stand-in for lwIP's sockets, on Linux's loopback. Numbers and layouts come from lwIP's own headers. */
#include <lwip/netdb.h>
#include <lwip/sockets.h>

#include "linux.h"

static struct { int file; char is_open, is_stream, has_ended; } sockets[MEMP_NUM_NETCONN];

static int slot(int s) {
    s -= LWIP_SOCKET_OFFSET;
    if (s < 0 || s >= MEMP_NUM_NETCONN || !sockets[s].is_open) misuse("no such socket\n");
    return s;
}

static int file(int s) { return sockets[slot(s)].file; }

static int fail(int number) {
    errno = number;
    return -1;
}

static int adopt(int file, int is_stream) {
    if (file < 0) return -1;
    for (int s = 0; s < MEMP_NUM_NETCONN; s++) {
        if (sockets[s].is_open) continue;
        sockets[s].file = file, sockets[s].is_open = 1, sockets[s].is_stream = is_stream, sockets[s].has_ended = 0;
        return s + LWIP_SOCKET_OFFSET;
    }
    LINUX(CLOSE, file);
    return fail(ENFILE);
}

struct address { unsigned short family, port; unsigned v4, v6[4], scope; };
enum { LINUX_INET = 2, LINUX_INET6 = 10 };

static struct address to_linux(const struct sockaddr *name, socklen_t size) {
    const struct sockaddr_in *v4 = (const void *)name;
    const struct sockaddr_in6 *v6 = (const void *)name;
    if ((uintptr_t)name & 3 || name->sa_len != size) misuse("an address is misaligned, or has the wrong length\n");
    if (name->sa_family == AF_INET && size == sizeof *v4) return (struct address){LINUX_INET, v4->sin_port, v4->sin_addr.s_addr};
    if (name->sa_family != AF_INET6 || size != sizeof *v6) misuse("an address has the wrong family\n");
    struct address address = {LINUX_INET6, v6->sin6_port, .scope = v6->sin6_scope_id};
    memcpy(address.v6, &v6->sin6_addr, sizeof address.v6);
    return address;
}

static void from_linux(const struct address *address, struct sockaddr *name, socklen_t *size) {
    struct sockaddr_in v4 = {sizeof v4, AF_INET, address->port, {address->v4}};
    struct sockaddr_in6 v6 = {sizeof v6, AF_INET6, address->port, .sin6_scope_id = address->scope};
    memcpy(&v6.sin6_addr, address->v6, sizeof address->v6);
    socklen_t needed = address->family == LINUX_INET ? sizeof v4 : sizeof v6;
    if (*size < needed) misuse("an address does not fit\n");
    memcpy(name, address->family == LINUX_INET ? (void *)&v4 : &v6, *size = needed);
}

/* A call whose last two arguments receive an address. */
#define WITH_ADDRESS(name, size, ...) ({ \
    struct address address = {0}; \
    int room = sizeof address; \
    long result = LINUX(__VA_ARGS__, &address, &room); \
    if (result >= 0) from_linux(&address, name, size); \
    result; \
})

int lwip_socket(int family, int type, int protocol) {
    if ((family != AF_INET && family != AF_INET6) || (type != SOCK_STREAM && type != SOCK_DGRAM)) return fail(EINVAL);
    int is_stream = type == SOCK_STREAM;
    return adopt(LINUX(SOCKET, family == AF_INET ? LINUX_INET : LINUX_INET6, is_stream ? 1 : 2), is_stream);
}

int lwip_close(int s) {
    int result = LINUX(CLOSE, file(s));
    sockets[slot(s)].is_open = 0;
    return result;
}

/* The chip's only interface is the loopback, and a well-known port becomes any free one. */
int lwip_bind(int s, const struct sockaddr *name, socklen_t size) {
    struct address address = to_linux(name, size);
    if (address.family == LINUX_INET && address.v4 == 0) address.v4 = PP_HTONL(INADDR_LOOPBACK);
    if (!(address.v6[0] | address.v6[1] | address.v6[2] | address.v6[3])) address.v6[3] = PP_HTONL(1);
    if (PP_NTOHS(address.port) < 1024) address.port = 0;
    return LINUX(BIND, file(s), &address, size);
}

/* To lwIP, a refusal is a reset like any other. */
static int as_lwip(int s, int number) { return number == ECONNREFUSED && sockets[slot(s)].is_stream ? ECONNRESET : number; }

int lwip_connect(int s, const struct sockaddr *name, socklen_t size) {
    struct address address = to_linux(name, size);
    return LINUX(CONNECT, file(s), &address, size) ? fail(as_lwip(s, errno)) : 0;
}

int lwip_listen(int s, int backlog) { return LINUX(LISTEN, file(s), backlog); }
int lwip_shutdown(int s, int how) { return LINUX(SHUTDOWN, file(s), how == SHUT_RD ? 0 : how == SHUT_WR ? 1 : 2); }
int lwip_accept(int s, struct sockaddr *name, socklen_t *size) { return adopt(WITH_ADDRESS(name, size, ACCEPT, file(s)), 1); }
int lwip_getsockname(int s, struct sockaddr *name, socklen_t *size) { return WITH_ADDRESS(name, size, GETSOCKNAME, file(s)); }
int lwip_getpeername(int s, struct sockaddr *name, socklen_t *size) { return WITH_ADDRESS(name, size, GETPEERNAME, file(s)); }

static int no_flags(int flags) {
    if (flags) misuse("the stand-in takes no flags\n");
    return 0;
}

ssize_t lwip_send(int s, const void *bytes, size_t count, int flags) {
    enum { NO_SIGNAL = 0x4000 };
    ssize_t sent = LINUX(SENDTO, file(s), bytes, count, no_flags(flags) | NO_SIGNAL);
    return sent < 0 && errno == EPIPE ? fail(ENOTCONN) : sent;
}

ssize_t lwip_sendto(int s, const void *bytes, size_t count, int flags, const struct sockaddr *to, socklen_t size) {
    struct address address = to_linux(to, size);
    return LINUX(SENDTO, file(s), bytes, count, no_flags(flags), &address, size);
}

/* The end of a stream can be read only once. */
ssize_t lwip_recv(int s, void *buffer, size_t count, int flags) {
    if (sockets[slot(s)].has_ended) return fail(ENOTCONN);
    ssize_t received = LINUX(RECVFROM, file(s), buffer, count, no_flags(flags));
    sockets[slot(s)].has_ended = received == 0 && sockets[slot(s)].is_stream;
    return received;
}

ssize_t lwip_recvfrom(int s, void *buffer, size_t count, int flags, struct sockaddr *from, socklen_t *size) {
    return WITH_ADDRESS(from, size, RECVFROM, file(s), buffer, count, no_flags(flags));
}

static const struct option { int level, name, linux_level, linux_name; } options[] = {
    {SOL_SOCKET, SO_REUSEADDR, 1, 2}, {SOL_SOCKET, SO_ERROR, 1, 4}, {SOL_SOCKET, SO_BROADCAST, 1, 6},
    {SOL_SOCKET, SO_KEEPALIVE, 1, 9}, {SOL_SOCKET, SO_RCVTIMEO, 1, 20}, {SOL_SOCKET, SO_SNDTIMEO, 1, 21},
    {IPPROTO_TCP, TCP_NODELAY, 6, 1}, {IPPROTO_IP, IP_TTL, 0, 2}, {IPPROTO_IPV6, IPV6_V6ONLY, 41, 26},
};

static const struct option *find_option(int level, int name) {
    for (const struct option *option = options; (char *)option < (char *)options + sizeof options; option++)
        if (option->level == level && option->name == name) return option;
    misuse("no such socket option\n");
}

int lwip_setsockopt(int s, int level, int name, const void *value, socklen_t size) {
    const struct option *option = find_option(level, name);
    long time[2];
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) {
        const struct timeval *given = value;
        if (size < sizeof *given) return fail(EINVAL);
        time[0] = given->tv_sec, time[1] = given->tv_usec, value = time, size = sizeof time;
    }
    return LINUX(SETSOCKOPT, file(s), option->linux_level, option->linux_name, value, size);
}

int lwip_getsockopt(int s, int level, int name, void *value, socklen_t *size) {
    const struct option *option = find_option(level, name);
    if (LINUX(GETSOCKOPT, file(s), option->linux_level, option->linux_name, value, size)) return -1;
    if (level == SOL_SOCKET && name == SO_ERROR) *(int *)value = as_lwip(s, newlib_errno(*(int *)value));
    return 0;
}

int lwip_ioctl(int s, long command, void *value) {
    enum { SET_FLAGS = 4, NON_BLOCKING = 04000 };
    return command == FIONBIO ? LINUX(FCNTL64, file(s), SET_FLAGS, *(int *)value ? NON_BLOCKING : 0) : fail(ENOSYS);
}

/* lwIP knows no hang-up: an ended stream is readable. */
int lwip_poll(struct pollfd *watches, nfds_t count, int milliseconds) {
    enum { IN = 1, OUT = 4, FAILED = 8, HUNG_UP = 0x10 };
    struct pollfd translated[2 * MEMP_NUM_NETCONN];
    if (count == 0 || count > 2 * MEMP_NUM_NETCONN) return fail(EINVAL);
    for (nfds_t i = 0; i < count; i++) {
        translated[i].fd = file(watches[i].fd);
        translated[i].events = (watches[i].events & POLLIN ? IN : 0) | (watches[i].events & POLLOUT ? OUT : 0);
    }
    unsigned long seconds = divide(milliseconds, 1000);
    struct linux_time time = {seconds, (milliseconds - seconds * 1000) * 1000000};
    int ready = LINUX(PPOLL64, translated, count, milliseconds < 0 ? NULL : &time);
    for (nfds_t i = 0; i < count; i++) {
        int found = translated[i].revents;
        int allowed = (found & (IN | HUNG_UP) ? POLLIN : 0) | (found & (OUT | HUNG_UP) ? POLLOUT : 0);
        watches[i].revents = (watches[i].events & allowed) | (found & FAILED ? POLLERR : 0);
    }
    return ready;
}

/* It knows one name and asks no server. Like lwIP, it gives one address, and EAI_FAIL for any other name. */
int lwip_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **first) {
    static struct sockaddr_in address = {sizeof address, AF_INET, 0, {0x0100007f}};
    static struct addrinfo found = {.ai_addrlen = sizeof address, .ai_addr = (struct sockaddr *)&address};
    for (const char *known = "device.test"; *known == *name; known++, name++)
        if (!*known) return *first = &found, 0;
    return EAI_FAIL;
}

void lwip_freeaddrinfo(struct addrinfo *first) {}
