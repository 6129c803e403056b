// Runs the `main` of a WebAssembly module that imports only `write`.
/* global WebAssembly */
const fs = require("fs");

/** @type {(file: number, address: number, count: number) => number} */
const write = (file, address, count) => fs.writeSync(file, new Uint8Array(program.memory.buffer, address, count));
const code = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const instance = new WebAssembly.Instance(code, { env: { write } });
const program = /** @type {{memory: WebAssembly.Memory, main: () => number}} */ (instance.exports);
process.exitCode = program.main();
