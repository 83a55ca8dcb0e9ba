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

/* Playwright sets each page's colour scheme, by a command that Debian's Firefox does not have. */
async function launchFirefox(executablePath) {
  const browser = await firefox.launch({ executablePath, channel: "moz-firefox" });
  const sessions = Object.getPrototypeOf(browser._connection.toImpl(browser)._browserSession);
  const { send } = sessions;
  sessions.send = async function (command, ...given) {
    if (command !== "emulation.setMediaFeaturesOverride") return send.call(this, command, ...given);
  };
  return browser;
}

exports.launch = (executablePath) =>
  executablePath.includes("firefox")
    ? launchFirefox(executablePath)
    : chromium.launch({ executablePath, args: FLAGS, chromiumSandbox: process.getuid() !== 0 });
