/* Macros of every shape, for `macros.tn`. */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/queue.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define BIT(n) (1u << (n))
#define TWICE(x) ((x) + (x))
#define LOOSE(x) x * 2
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BOTH(a, b) ((a) && (b))
#define EITHER_ORDER(c, a, b) ((c) ? ((void)(a), (b)) : ((void)(b), (a)))
#define NEVER(x) ((void)0)
#define SIZE(x) sizeof(x)
#define REPEAT(n, x) do { for (int i = 0; i < (n); i++) printf("%d ", (x)); } while (0)
#define SWAP(a, b) do { __typeof__(a) held = (a); (a) = (b); (b) = held; } while (0)
#define SET_THEN(a, b) ((a) = 10, (b))
#define CLAMP(x, top) ({ __auto_type held = (x); held > (top) ? (top) : held; })
#define QUOTE(x) #x
#define QUOTE_VALUE(x) QUOTE(x)
#define LEVEL 3
#define MODE_FAST_BITS 6
#define BITS(mode) mode##_BITS
#define LOG(format, ...) printf("%s:%d " format "\n", __func__, __LINE__, ##__VA_ARGS__)
#define LOG_IF(c, format, ...) do { if (c) printf(format __VA_OPT__(,) __VA_ARGS__); } while (0)
#define CAST(type, x) ((type)(x))
#define FIELD(record, name) ((record).name)
#define COUNT() ({ static int count; ++count; })
#define CHECK(x) do { int status = (x); if (status < 0) return status; } while (0)
#define GIVE_UP return -9
#define AT(address) (*(volatile uint32_t *)(address))
#define ALIAS MAX
#define COMPARE(a, operator, b) ((a) operator (b))
#define YES 1
#define LEAST(a, b) __builtin_fminf(a, b)

struct config { int version; char name[8]; const char *label; struct { unsigned fast : 1, level : 3; } options; int (*hook)(int); };
static inline int negated(int x) { return -x; }
#define CONFIG(n) { .version = (n), .name = "first", .label = "label", .options = { 1, LEVEL }, .hook = negated }
#define NEW_CONFIG(n) (&(struct config){ .version = (n) })
#define APPLY(f, x) (f)(x)
static int shared = 40;
#define SHARED_PLUS (shared + 2)

int both_ways(int x);
#define both_ways(x) (-1)

struct node { int value; TAILQ_ENTRY(node) link; };
TAILQ_HEAD(queue, node);

struct __attribute__((ms_struct)) microsoft { char a; int b : 3; char c : 2; short d; };
int maybe(void) __attribute__((weak));
int surely(void) __attribute__((weak));
int unprototyped();
int variadic(int x, ...);
extern __thread int per_thread;
int per_thread_in_c(void);
enum { SIZE_OF_MICROSOFT = sizeof(struct microsoft) };
extern const int size_of_microsoft_in_c;
#define RAW "\xff\e\u00e9"
