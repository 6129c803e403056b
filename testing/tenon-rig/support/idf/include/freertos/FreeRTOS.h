#pragma once
#include <stdint.h>
typedef int BaseType_t;
typedef unsigned UBaseType_t;
typedef uint32_t TickType_t;
typedef struct { uint32_t words[21]; } StaticQueue_t;
#define pdPASS 1
BaseType_t xPortInIsrContext(void);
BaseType_t xPortCanYield(void);
