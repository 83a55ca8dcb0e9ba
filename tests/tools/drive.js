/* drive.js BROWSER: makes the Playwright call on each line of its input, and answers on a line.
 * A line is a JSON list: a method of the page such as "mouse.click", and its arguments. */
const { createInterface } = require("node:readline");
const { launch } = require("./browsers.js");

async function main([executablePath]) {
  const browser = await launch(executablePath);
  let page;
  let complaints = [];
  const own = {
    async open(address, options) {
      await page?.close();
      page = await browser.newPage(options);
      page.setDefaultTimeout(60000);
      page.on("pageerror", (error) => complaints.push(String(error.stack)));
      page.on("dialog", (dialog) => (complaints.push(dialog.message()), dialog.dismiss()));
      page.on("console", (line) => /Policy/.test(line.text()) && complaints.push(line.text()));
      page.on("request", (request) => {
        if (!request.url().startsWith(address.split("#")[0])) complaints.push(request.url());
      });
      await page.goto(address);
    },
    complaints: () => complaints.splice(0),
    /* The inspector keeps each response in the page's process. Playwright has no public switch. */
    forgetResponses: () =>
      page._connection.toImpl(page).delegate._mainFrameSession._client.send("Network.disable"),
    async processes() {
      const session = await browser.newBrowserCDPSession();
      return (await session.send("SystemInfo.getProcessInfo")).processInfo;
    },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...given] = JSON.parse(line);
    const [method, part] = name.split(".").reverse();
    try {
      const value = await (name in own ? own : (page[part] ?? page))[method](...given);
      const isPlain = name in own || /^(evaluate|inner|url|title|is|get|input)/.test(name);
      console.log(JSON.stringify({ value: isPlain ? (value ?? null) : null }));
    } catch (error) {
      console.log(JSON.stringify({ error: [error.message, ...complaints].join("\n") }));
    }
  }
  await browser.close();
}

main(process.argv.slice(2));
