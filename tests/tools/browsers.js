/* Starts a Chromium that keeps to itself, or a Firefox. */
const { chromium, firefox } = require("playwright-core");

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

exports.launch = (executablePath) =>
  executablePath.includes("firefox")
    ? firefox.launch({ executablePath, channel: "moz-firefox" })
    : chromium.launch({ executablePath, args: FLAGS, chromiumSandbox: process.getuid() !== 0 });
