// Runs a firmware image on an emulated RP2040: rp2040.js IMAGE MOST_CYCLES [ARGUMENT...]
// It leaves the UART's bytes in uart.bin and the RAM in ram.bin, and prints JSON.
const fs = require("fs");
const { RP2040, ConsoleLogger, LogLevel } = require("rp2040js");
const { SimulationClock } = require(require.resolve("rp2040js").replace(
  "index.js",
  "clock/simulation-clock.js",
));

const FLASH = 0x10000000;
const RAM = 0x20000000;
const CYCLE_NS = 8;

const [image, mostCycles, ...words] = process.argv.slice(2);
const clock = new SimulationClock();
const chip = new RP2040(clock);
const { core } = chip;
const result = { status: null, cycles: [], complaints: [] };
const sent = [];

chip.logger = new ConsoleLogger(LogLevel.Error, true);
chip.logger.warn = (part, message) => result.complaints.push(`${part}: ${message}`);
chip.flash.set(fs.readFileSync(image));
chip.sram.fill(0xa5);
[0, 1, 2, 3].forEach((i) => chip.writeUint32(RAM + 4 * i, Number(words[i] ?? 0)));
chip.uart[0].onByte = (byte) => sent.push(byte);
chip.onBreak = (code) => {
  if (code === 1) result.cycles.push(core.cycles);
  else result.status = core.registers[0];
};
core.VTOR = FLASH;
core.SP = chip.readUint32(FLASH);
core.PC = chip.readUint32(FLASH + 4) & ~1;

while (result.status === null && core.cycles < Number(mostCycles) && !result.complaints.length) {
  if (core.waiting) {
    const idle = Math.ceil(clock.nanosToNextAlarm / CYCLE_NS);
    core.cycles += idle;
    clock.tick(idle * CYCLE_NS);
  }
  clock.tick(core.executeInstruction() * CYCLE_NS);
}

fs.writeFileSync("uart.bin", Buffer.from(sent));
fs.writeFileSync("ram.bin", chip.sram);
console.log(JSON.stringify(result));
