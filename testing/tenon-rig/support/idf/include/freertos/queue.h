#pragma once
#define queueQUEUE_TYPE_BINARY_SEMAPHORE 3
#define queueSEND_TO_BACK 0
typedef struct QueueDefinition *QueueHandle_t;
QueueHandle_t xQueueGenericCreateStatic(UBaseType_t, UBaseType_t, uint8_t *, StaticQueue_t *, uint8_t);
BaseType_t xQueueSemaphoreTake(QueueHandle_t, TickType_t);
BaseType_t xQueueGenericSend(QueueHandle_t, const void *, TickType_t, BaseType_t);
void vQueueDelete(QueueHandle_t);
