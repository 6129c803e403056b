/* FreeRTOS on QEMU's MPS2, whose Cortex-M3 has three bits of priority. */
#define configCPU_CLOCK_HZ 25000000
#define configTICK_RATE_HZ 1000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#define configUSE_PREEMPTION 1
#define configUSE_IDLE_HOOK 0
#define configUSE_TICK_HOOK 0
#define configMAX_PRIORITIES 4
#define configMINIMAL_STACK_SIZE 128
#define configTOTAL_HEAP_SIZE 16384
#define configMAX_SYSCALL_INTERRUPT_PRIORITY (5 << 5)
#define INCLUDE_vTaskDelay 1
#define INCLUDE_vTaskSuspend 1
