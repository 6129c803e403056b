#pragma once
#define taskSCHEDULER_SUSPENDED 0
#define taskSCHEDULER_RUNNING 2
BaseType_t xTaskGetSchedulerState(void);
#define tskNO_AFFINITY 0x7fffffff
typedef struct tskTaskControlBlock *TaskHandle_t;
typedef void (*TaskFunction_t)(void *);
BaseType_t xTaskCreatePinnedToCore(TaskFunction_t, const char *, uint32_t, void *, UBaseType_t, TaskHandle_t *, BaseType_t);
TaskHandle_t xTaskGetCurrentTaskHandle(void);
UBaseType_t uxTaskPriorityGet(TaskHandle_t);
void vTaskDelete(TaskHandle_t);
void vTaskDelay(TickType_t);
