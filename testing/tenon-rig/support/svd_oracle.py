"""Prints a Tenon program that asserts what the Python library cmsis-svd reads in an SVD file.

It covers every peripheral and interrupt, and a sample of the registers with a field and a named value of each.
"""

import collections
import random
import re
import sys
from collections.abc import Iterator
from typing import Any

from cmsis_svd.parser import SVDParser

SAMPLE = 100


def usable(items: list[Any]) -> list[Any]:
    """Those that Tenon does not rename."""
    counts = collections.Counter(item.name for item in items)
    return [it for it in items if counts[it.name] == 1 and re.fullmatch(r"[A-Z]\w*", it.name or "", re.ASCII)]


def register_checks(peripheral: Any, register: Any) -> Iterator[str]:
    path = f"chip.{peripheral.name}.{register.name}"
    yield f"{path}.address() == {peripheral.base_address + register.address_offset:#x}"
    # The library does not follow `derivedFrom` on a register, so one with nothing of its own is left out.
    if register.fields or vars(register)["_reset_value"] is not None:
        size = register.size or 32
        yield f"{path}.reset_value() as u64 & {2**size - 1:#x} == {(register.reset_value or 0) % 2**size:#x}"
    for field in pick(usable(register.fields), 1):
        yield f"{path}.{field.name}.mask() == {2**field.bit_width - 1 << field.bit_offset:#x}"
        values = [it for it in usable(field.enumerated_values or []) if it.value is not None]
        for value in pick([it for it in values if it.value < 2**field.bit_width], 1):
            yield f"{path}.{field.name}.{value.name} == {value.value}"


def pick(items: list[Any], count: int) -> list[Any]:
    return random.sample(items, min(count, len(items)))


def checks(device: Any) -> Iterator[str]:
    registers: list[tuple[Any, Any]] = []
    interrupts: dict[str, set[int]] = collections.defaultdict(set)
    for peripheral in usable(device.peripherals):
        yield f"chip.{peripheral.name}.address() == {peripheral.base_address:#x}"
        # Tenon leaves this prefix out, since the peripheral's name already stands before the register's.
        peripheral.prepend_to_name = peripheral.append_to_name = ""
        registers += [(peripheral, register) for register in usable(peripheral.registers)]
        for interrupt in peripheral.interrupts or []:
            interrupts[interrupt.name.strip().removesuffix("_IRQn")].add(interrupt.value)
    for name, numbers in interrupts.items():
        if len(numbers) == 1 and re.fullmatch(r"[A-Z]\w*", name, re.ASCII):
            yield f"chip.{name}_IRQn == {min(numbers)}"
    for peripheral, register in pick(registers, SAMPLE):
        yield from register_checks(peripheral, register)


random.seed(0)
print(f'use svd "{sys.argv[1]}" as chip;\nfn main() {{')
for check in checks(SVDParser.for_xml_file(sys.argv[1]).get_device()):
    print(f"    assert({check});")
print("}")
