// Runs the `main` of a WebAssembly module that imports only `write`.
const fs = require("fs");

const write = (file, address, count) => fs.writeSync(file, new Uint8Array(program.memory.buffer, address, count));
const code = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const program = new WebAssembly.Instance(code, { env: { write } }).exports;
process.exitCode = program.main();
