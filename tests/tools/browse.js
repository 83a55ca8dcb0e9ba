/* browse.js CHROMIUM STEPS: runs the steps of a JSON list, and prints what each gave. */
const { launch } = require("./browsers.js");

async function take(browser, page, step) {
  const download = step.download && page.waitForEvent("download");
  if (step.open) await page.goto(step.open);
  const categories = Array.isArray(step.profile) ? step.profile : ["blink.user_timing"];
  if (step.profile) await browser.startTracing(page, { categories });
  if (step.until) await page.waitForFunction(step.until);
  if (step.click) await page.click(step.click);
  const value = step.run && (await page.evaluate(step.run));
  if (step.profiled) return JSON.parse(await browser.stopTracing()).traceEvents;
  if (!download) return value;
  await (await download).saveAs(step.download);
  return (await download).suggestedFilename();
}

async function main([executablePath, steps]) {
  const browser = await launch(executablePath);
  const values = {};
  const complaints = [];
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(60000);
    page.on("pageerror", (error) => complaints.push(String(error)));
    page.on("console", (line) => line.text().includes("wisp") && complaints.push(line.text()));
    for (const step of JSON.parse(steps)) values[step.as] = await take(browser, page, step);
  } finally {
    await browser.close();
    console.error(complaints.join("\n"));
  }
  console.log(JSON.stringify({ ...values, complaints }));
}

main(process.argv.slice(2));
