//! The real FreeRTOS, compiled by GCC and linked into an image by Tenon.

use super::TOOLS;
use crate::Project;

#[test]
fn tasks_a_queue_and_a_handler_run_on_freertos() {
    let project = Project::with(include_str!("freertos/main.tn"))
        .and("FreeRTOSConfig.h", include_str!("freertos/FreeRTOSConfig.h"))
        .and("kernel.h", "#include <FreeRTOS.h>\n#include <queue.h>\n#include <task.h>\n");
    let includes = "-I . -I kernel/include -I kernel/portable/GCC/ARM_CM3";
    project
        .shell(&format!(
            "ln -s '{TOOLS}/freertos/FreeRTOS-Kernel' kernel &&
            arm-none-eabi-gcc -mcpu=cortex-m3 -Os -ffunction-sections -isystem /usr/include/newlib {includes} -c \
                kernel/tasks.c kernel/queue.c kernel/list.c kernel/portable/GCC/ARM_CM3/port.c kernel/portable/MemMang/heap_4.c &&
            arm-none-eabi-ar rcs libfreertos.a *.o"
        ))
        .output();
    let ran = project.run_on_board("mps2-an385", &format!("-L . {includes}"));
    assert_eq!((ran.status, &*ran.stdout), (Some(0), "1 false\n2 false\n3 false\n0 true\ntrue\n"), "{ran:?}");
}
