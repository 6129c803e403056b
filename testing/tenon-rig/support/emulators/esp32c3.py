"""Runs an ESP32-C3's image on Unicorn, with UART0 as standard output, until it halts.

esptool reads the image. Of the chip there is its SRAM, the UART, the watchdogs, one timer and the interrupt matrix.
"""

import ctypes
import sys
from collections import defaultdict

from esptool.bin_image import LoadFirmwareImage
from unicorn import UC_ARCH_RISCV, UC_MODE_RISCV32, UC_PROT_ALL, Uc
from unicorn import riscv_const as riscv

SRAM, SRAM_AS_DATA, SRAM_BYTES = 0x4038_0000, 0x3FC8_0000, 0x6_0000
DEVICES = 0x6000_0000
UART, RTC, TIMER_GROUP, SYSTIMER, MATRIX = 0, 0x8000, 0x1_F000, 0x2_3000, 0xC_2000
TIMER_SOURCE = 37
MASTER_ENABLE = 1 << 3

# Each watchdog's register, with the one that must hold a key while it is written, and the key.
KEYS = {
    RTC + 0x90: (RTC + 0xA8, 0x50D8_3AA1),
    RTC + 0xAC: (RTC + 0xB0, 0x8F1D_312A),
    TIMER_GROUP + 0x48: (TIMER_GROUP + 0x64, 0x50D8_3AA1),
}
# As a boot from flash leaves them.
registers: defaultdict[int, int] = defaultdict(int, {RTC + 0x90: 1 << 12, TIMER_GROUP + 0x48: 1 << 14})


def read(_cpu: Uc, offset: int, _size: int, _data: None) -> int:
    is_count_valid = 1 << 29
    return is_count_valid if offset == SYSTIMER + 4 else registers[offset]


def write(_cpu: Uc, offset: int, _size: int, value: int, _data: None) -> None:
    if offset == UART:
        sys.stdout.buffer.write(bytes([value & 0xFF]))
    elif offset == SYSTIMER + 0x6C and value & 1:
        registers[MATRIX + 0xFC] = 0
    elif offset not in KEYS or registers[KEYS[offset][0]] == KEYS[offset][1]:
        registers[offset] = value


def check_watchdogs() -> None:
    is_fed = registers[RTC + 0xAC] >> 30 != 0
    if registers[RTC + 0x90] & (1 << 31 | 1 << 12) or registers[TIMER_GROUP + 0x48] & (1 << 31 | 1 << 14) or not is_fed:
        sys.exit("a watchdog is running")


def take_timer_interrupt(cpu: Uc) -> int:
    """Lets the timer's period pass, and returns where the CPU goes."""
    line = registers[MATRIX + 4 * TIMER_SOURCE]
    is_running = registers[SYSTIMER] >> 24 & registers[SYSTIMER + 0x34] >> 30 & registers[SYSTIMER + 0x64] & 1
    is_open = registers[MATRIX + 0x104] >> line & 1 and registers[MATRIX + 0x114 + 4 * line] >= registers[MATRIX + 0x194]
    if not (line and is_running and is_open):
        sys.exit("no interrupt will come")
    registers[SYSTIMER + 0x44] += registers[SYSTIMER + 0x34] & 0x3FF_FFFF
    registers[MATRIX + 0xFC] = 1 << (TIMER_SOURCE - 32)
    was_enabled_in_machine_mode = 1 << 7 | 3 << 11
    status = cpu.reg_read(riscv.UC_RISCV_REG_MSTATUS) & ~MASTER_ENABLE | was_enabled_in_machine_mode
    cpu.reg_write(riscv.UC_RISCV_REG_MSTATUS, status)
    cpu.reg_write(riscv.UC_RISCV_REG_MEPC, cpu.reg_read(riscv.UC_RISCV_REG_PC))
    cpu.reg_write(riscv.UC_RISCV_REG_MCAUSE, 1 << 31 | line)
    # The chip has only the vectored mode, with a table at a multiple of 256.
    return int(cpu.reg_read(riscv.UC_RISCV_REG_MTVEC) & ~0xFF) + 4 * line


def main() -> None:
    image = LoadFirmwareImage("esp32c3", sys.argv[1])
    cpu = Uc(UC_ARCH_RISCV, UC_MODE_RISCV32)
    memory = ctypes.create_string_buffer(b"\xa5" * SRAM_BYTES)
    for start in (SRAM, SRAM_AS_DATA):
        cpu.mem_map_ptr(start, SRAM_BYTES, UC_PROT_ALL, ctypes.addressof(memory))
    cpu.mmio_map(DEVICES, 0x10_0000, read, None, write, None)
    for segment in image.segments:
        cpu.mem_write(segment.addr, segment.data)
    address = image.entrypoint
    while True:
        # This returns when the CPU waits for an interrupt.
        cpu.emu_start(address, 0)
        check_watchdogs()
        if not cpu.reg_read(riscv.UC_RISCV_REG_MSTATUS) & MASTER_ENABLE:
            return
        address = take_timer_interrupt(cpu)


main()
