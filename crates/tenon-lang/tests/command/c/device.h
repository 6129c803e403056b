#include <stdint.h>
typedef volatile struct {
    uint32_t data, status;
    union { struct { uint32_t enable : 1, mode : 3, rest : 12, divider : 8; int32_t top : 8; }; uint32_t val; } control;
    uint16_t fifo[3];
    struct { uint8_t low, high; } pairs[2];
} device;
typedef volatile uint32_t reg;
typedef struct { reg in, out; uint32_t plain; volatile uint16_t ready : 1, count : 11; uint32_t *volatile next; } port;
typedef struct { uint32_t first : 8, second : 24; uint32_t word; } snapshot;
/* The accesses to this page are logged. */
typedef struct { device device; port port; volatile snapshot snapshot; int (*volatile handler)(void); } page;
extern page PAGE;
extern reg FLAG;
extern reg TABLE[];
volatile uint16_t *halves(void);
void start_log(void), show_log(const char *title);

#define AT(address) (*(volatile uint32_t *)(address))
#define TWICE(x) ((x) + (x))
#define RAISE(x) do { (void)FLAG; PAGE.device.data = FLAG = (x); FLAG++; sizeof(FLAG); } while (0)
#define DIVIDE(by) (PAGE.device.control.divider = (by))
static inline int poll(void) { PAGE.device.pairs[1].high |= 2; return FLAG && PAGE.device.status ? FLAG : 0; }
