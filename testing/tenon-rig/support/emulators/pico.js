// Runs a UF2 file on rp2040js, with UART0 as standard output. It does the boot ROM's part, which that package lacks.
"use strict";
const fs = require("fs");
const { Simulator } = require("rp2040js");

const FLASH = 0x10000000;
const BOOT_BLOCK_IN_RAM = 0x20041f00;
const RP2040_FAMILY = 0xe48bff56;

const simulator = new Simulator();
const chip = simulator.rp2040;

/** @param {boolean} holds @param {string} what */
function need(holds, what) {
    if (!holds) throw new Error(`the ROM would refuse ${what}`);
}

/** @param {Buffer} file */
function load(file) {
    for (let at = 0; at < file.length; at += 512) {
        const word = (/** @type {number} */ offset) => file.readUInt32LE(at + offset);
        need(word(0) === 0x0a324655 && word(4) === 0x9e5d5157 && word(508) === 0x0ab16f30, "a block's marks");
        need(word(8) === 0x2000 && word(28) === RP2040_FAMILY, "the family");
        need(word(12) % 256 === 0 && word(16) === 256, "a block that is not one page");
        need(word(20) === at / 512 && word(24) === file.length / 512, "the count of blocks");
        chip.flash.set(file.subarray(at + 32, at + 32 + 256), word(12) - FLASH);
    }
}

function boot() {
    let sum = -1;
    for (const byte of chip.flash.subarray(0, 252)) {
        sum ^= byte << 24;
        for (let bit = 0; bit < 8; bit++) sum = (sum << 1) ^ (sum < 0 ? 0x04c11db7 : 0);
    }
    need(sum >>> 0 === chip.readUint32(FLASH + 252) >>> 0, "the boot block's checksum");
    for (let at = 0; at < 256; at++) chip.writeUint8(BOOT_BLOCK_IN_RAM + at, chip.flash[at]);
    chip.core.SP = BOOT_BLOCK_IN_RAM;
    chip.core.PC = BOOT_BLOCK_IN_RAM;
}

load(fs.readFileSync(process.argv[2]));
boot();
// It warns of each register that it does not model.
chip.logger = { debug() {}, info() {}, warn() {}, error: console.error };
chip.uart[0].onByte = (/** @type {number} */ byte) => fs.writeSync(1, Buffer.of(byte));
// Semihosting: `r1` points to a reason and the exit status.
chip.onBreak = () => process.exit(chip.readUint32(chip.core.registers[1] + 4));
simulator.execute();
