/* Starts a Chromium that keeps to itself. */
const { chromium } = require("playwright-core");

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

exports.launch = (executablePath) =>
  chromium.launch({ executablePath, args: FLAGS, chromiumSandbox: process.getuid() !== 0 });
