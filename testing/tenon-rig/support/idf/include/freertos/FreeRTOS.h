#pragma once
#include <stdint.h>
typedef int BaseType_t;
typedef unsigned UBaseType_t;
typedef uint32_t TickType_t;
typedef struct { uint32_t words[21]; } StaticQueue_t;
#define pdPASS 1
BaseType_t xPortInIsrContext(void);
BaseType_t xPortCanYield(void);

#if defined(__XTENSA__)
typedef struct { uint32_t owner, count; } portMUX_TYPE;
#define portMUX_FREE_VAL 0xb33fffff
BaseType_t xPortEnterCriticalTimeout(portMUX_TYPE *lock, BaseType_t timeout);
void vPortExitCritical(portMUX_TYPE *lock);
#else
void vPortEnterCritical(void);
void vPortExitCritical(void);
#endif
