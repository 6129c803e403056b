/* Tenon's library calls ESP-IDF without its headers. This holds all that it assumes against the headers of the IDF
   that is building it, so that a difference stops the build. It adds no code. */
#include <dirent.h>
#include <errno.h>
#include <esp_chip_info.h>
#include <esp_private/cache_utils.h>
#include <esp_random.h>
#include <esp_rom_sys.h>
#include <esp_timer.h>
#include <freertos/FreeRTOS.h>
#include <freertos/queue.h>
#include <freertos/task.h>
#include <lwip/netdb.h>
#include <lwip/sockets.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/lock.h>
#include <sys/poll.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#if defined(CONFIG_SPIRAM_CACHE_WORKAROUND)
#error "Tenon's code can corrupt PSRAM on an ESP32 before revision 3: set CONFIG_ESP32_REV_MIN_3, or turn PSRAM off"
#endif

#define ASSUME(...) _Static_assert(__VA_ARGS__, "Tenon's library assumes " #__VA_ARGS__)
#define FIELD(type, name, offset, size) ASSUME(offsetof(struct type, name) == offset && sizeof ((struct type *)0)->name == size)
/* The function is declared, takes these arguments, and gives so many bytes. */
#define GIVES(size, call) ASSUME(sizeof (call) == size)

void *tenon_pointer(void);
#define P tenon_pointer()

#if !defined(__PICOLIBC__)
GIVES(4, __errno()); GIVES(4, __getreent());
FIELD(_reent, _stdin, 4, 4); FIELD(_reent, _stdout, 8, 4); FIELD(_reent, _stderr, 12, 4);
#endif
GIVES(4, fwrite(P, 1, 1, P)); GIVES(4, fflush(P)); GIVES(4, fileno(P)); GIVES(4, esp_rom_printf("%c", 0));
GIVES(1, spi_flash_cache_enabled()); GIVES(4, xPortInIsrContext()); GIVES(4, (abort(), 0));

GIVES(4, malloc(1)); GIVES(4, realloc(P, 1)); GIVES(4, (free(P), _exit(0), 0));
GIVES(8, esp_timer_get_time()); GIVES(4, esp_random()); GIVES(4, gettimeofday(P, P)); GIVES(4, usleep(1));
FIELD(timeval, tv_sec, 0, 8); FIELD(timeval, tv_usec, 8, 4); ASSUME(sizeof(struct timeval) == 16);

GIVES(4, (_lock_acquire(P), _lock_release(P), _lock_close(P), _lock_try_acquire(P))); ASSUME(sizeof(_lock_t) == 4);
GIVES(4, xTaskCreatePinnedToCore(0, "", 0, P, 0, P, 0)); GIVES(4, xTaskGetCurrentTaskHandle());
GIVES(4, (vTaskDelete(P), vTaskDelay(0), uxTaskPriorityGet(P))); ASSUME(tskNO_AFFINITY == 0x7fffffff && pdPASS == 1);
GIVES(4, xQueueGenericCreateStatic(1, 0, P, P, 0)); GIVES(4, xQueueGenericSend(P, P, 0, 0));
GIVES(4, (vQueueDelete(P), xQueueSemaphoreTake(P, 0))); ASSUME(sizeof(StaticQueue_t) <= 128 && sizeof(TickType_t) == 4);
ASSUME(queueQUEUE_TYPE_BINARY_SEMAPHORE == 3 && queueSEND_TO_BACK == 0);
#if defined(__XTENSA__)
GIVES(4, (vPortExitCritical(P), xPortEnterCriticalTimeout(P, 0))); ASSUME(sizeof(portMUX_TYPE) == 8 && portMUX_FREE_VAL == 0xb33fffff);
#else
GIVES(4, (vPortEnterCritical(), vPortExitCritical(), 0));
#endif
GIVES(4, (esp_chip_info(P), 0)); ASSUME(offsetof(esp_chip_info_t, cores) == 10 && sizeof(esp_chip_info_t) == 12);

GIVES(4, fopen(P, "r")); GIVES(4, read(0, P, 1)); GIVES(4, write(1, P, 1)); GIVES(4, fclose(P));
GIVES(4, unlink(P)); GIVES(4, rmdir(P)); GIVES(4, rename(P, P)); GIVES(4, mkdir(P, 0)); GIVES(4, stat(P, P));
GIVES(4, opendir(P)); GIVES(4, readdir(P)); GIVES(4, closedir(P));
GIVES(4, pread(0, P, 1, 0)); GIVES(4, pwrite(0, P, 1, 0)); GIVES(4, lseek(0, 0, 0)); GIVES(4, ftruncate(0, 0));
GIVES(4, fsync(0)); GIVES(4, fstat(0, P)); ASSUME(sizeof(off_t) == 4 && SEEK_SET == 0 && SEEK_CUR == 1);
FIELD(stat, st_mtime, 40, 8);
FIELD(stat, st_mode, 4, 4); FIELD(stat, st_size, 16, 4); ASSUME(sizeof(struct stat) <= 88);
ASSUME(S_IFMT == 0170000 && S_IFDIR == 0040000 && S_IFREG == 0100000);
FIELD(dirent, d_name, 3, 256);

ASSUME(EPERM == 1 && ENOENT == 2 && EINTR == 4 && EIO == 5 && EBADF == 9);
ASSUME(EAGAIN == 11 && EWOULDBLOCK == 11 && ENOMEM == 12);
ASSUME(EACCES == 13 && EEXIST == 17 && ENOTDIR == 20 && EISDIR == 21 && EINVAL == 22 && ENFILE == 23 && EMFILE == 24);
ASSUME(EFBIG == 27 && ENOSPC == 28 && EROFS == 30 && EPIPE == 32 && ENOSYS == 88 && ENOTEMPTY == 90);
ASSUME(ENAMETOOLONG == 91 && ELOOP == 92 && EOPNOTSUPP == 95 && ECONNRESET == 104 && ENOBUFS == 105);
ASSUME(EAFNOSUPPORT == 106 && ENOPROTOOPT == 109 && ECONNREFUSED == 111 && EADDRINUSE == 112 && ECONNABORTED == 113);
ASSUME(ENETUNREACH == 114 && ENETDOWN == 115 && ETIMEDOUT == 116 && EHOSTDOWN == 117 && EHOSTUNREACH == 118);
ASSUME(EINPROGRESS == 119 && EALREADY == 120 && EDESTADDRREQ == 121 && EMSGSIZE == 122 && EPROTONOSUPPORT == 123);
ASSUME(EADDRNOTAVAIL == 125 && ENETRESET == 126 && EISCONN == 127 && ENOTCONN == 128 && EDQUOT == 132 && ENOTSUP == 134);

GIVES(4, lwip_socket(0, 0, 0)); GIVES(4, lwip_close(0)); GIVES(4, lwip_bind(0, P, 0)); GIVES(4, lwip_connect(0, P, 0));
GIVES(4, lwip_listen(0, 0)); GIVES(4, lwip_accept(0, P, P)); GIVES(4, lwip_shutdown(0, 0));
GIVES(4, lwip_getsockname(0, P, P)); GIVES(4, lwip_getpeername(0, P, P));
GIVES(4, lwip_send(0, P, 0, 0)); GIVES(4, lwip_sendto(0, P, 0, 0, P, 0));
GIVES(4, lwip_recv(0, P, 0, 0)); GIVES(4, lwip_recvfrom(0, P, 0, 0, P, P));
GIVES(4, lwip_setsockopt(0, 0, 0, P, 0)); GIVES(4, lwip_getsockopt(0, 0, 0, P, P));
GIVES(4, lwip_ioctl(0, 0, P)); GIVES(4, lwip_poll(P, 0, 0));
GIVES(4, lwip_getaddrinfo(P, P, P, P)); GIVES(4, (lwip_freeaddrinfo(P), 0)); ASSUME(EAI_NONAME == 200 && EAI_FAIL == 202);
FIELD(addrinfo, ai_socktype, 8, 4); FIELD(addrinfo, ai_addr, 20, 4); FIELD(addrinfo, ai_next, 28, 4);
ASSUME(AF_INET == 2 && SOCK_STREAM == 1 && SOCK_DGRAM == 2 && SHUT_RD == 0 && SHUT_WR == 1 && SHUT_RDWR == 2);
ASSUME(SOL_SOCKET == 0xfff && SO_REUSEADDR == 4 && SO_KEEPALIVE == 8 && SO_BROADCAST == 0x20);
ASSUME(SO_SNDTIMEO == 0x1005 && SO_RCVTIMEO == 0x1006 && SO_ERROR == 0x1007 && (unsigned)FIONBIO == 0x8004667e);
ASSUME(IPPROTO_TCP == 6 && TCP_NODELAY == 1 && IPPROTO_IP == 0 && IP_TTL == 2 && sizeof(socklen_t) == 4);
ASSUME(POLLIN == 1 && POLLOUT == 8 && sizeof(struct pollfd) == 8);
FIELD(pollfd, fd, 0, 4); FIELD(pollfd, events, 4, 2); FIELD(pollfd, revents, 6, 2);

#if LWIP_IPV4
FIELD(sockaddr_in, sin_len, 0, 1); FIELD(sockaddr_in, sin_family, 1, 1); FIELD(sockaddr_in, sin_port, 2, 2);
FIELD(sockaddr_in, sin_addr, 4, 4); ASSUME(sizeof(struct sockaddr_in) == 16);
#endif
#if LWIP_IPV6
ASSUME(AF_INET6 == 10 && IPPROTO_IPV6 == 41 && IPV6_V6ONLY == 27 && sizeof(struct sockaddr_in6) == 28);
FIELD(sockaddr_in6, sin6_port, 2, 2); FIELD(sockaddr_in6, sin6_addr, 8, 16); FIELD(sockaddr_in6, sin6_scope_id, 24, 4);
#endif
