/** Waits for the index, loads the outline, and does so again as a live trace grows. */
import { ask, connection, inOwnWords, messageOf } from "./api.js";
import { button, byId, make } from "./dom.js";
import { counted, duration, fileName } from "./format.js";
import "./frame-bar.js";
import { toggleFollowing } from "./keys.js";
import "./overview.js";
import "./panels/panel.js";
import { change, onChange, state } from "./state.js";
import { applyTheme, onSystemTheme } from "./theme.js";
import { loadOutline, outlineInputs, trace } from "./trace.js";

/** @import {Status} from "./api.js" */

const BUSY_POLL_MS = 120;
const LIVE_POLL_MS = 300;
const DEEPEST_SHOWN = 1024;

const progress = byId("progress", HTMLProgressElement);
const badges = byId("badges", HTMLElement);
const following = button("● Live", toggleFollowing);
Object.assign(following, { className: "badge", title: "Follow the newest events (L)" });
const reopening = button("The file has changed. Open it again", async () => {
  await ask("reopen").catch(() => null);
  change({ view: null, range: null, picked: null, follow: false });
  poll();
});
reopening.className = "badge offer";

/**
 * Takes the place of the timeline.
 * @param {string} title Empty to bring the timeline back.
 * @param {string} [text]
 * @param {number} [share] Of the work that is done.
 */
function showNotice(title, text = "", share) {
  byId("notice", HTMLElement).hidden = !title;
  byId("main", HTMLElement).hidden = Boolean(title);
  byId("notice-title", HTMLElement).textContent = title;
  byId("notice-text", HTMLElement).textContent = text;
  progress.hidden = share === undefined;
  progress.value = share ?? 0;
}

/** @param {string} text */
const warning = (text) => make("span", { className: "badge warning", title: text }, text);

/** @param {Status} status */
function showHeader({ live, changed, failure }) {
  const { files, duration_ns, lost, damaged, rows, has_timeline, event } = trace.outline;
  const name = files.length === 1 ? fileName(files[0].path) : counted(files.length, "file");
  const counts = ["span", "sample", "frame"].flatMap((noun) => {
    const count = trace.counts.get(`${noun}s`);
    return count ? [counted(count, noun)] : [];
  });
  const length = has_timeline ? [duration(duration_ns), ...counts] : ["No timeline"];
  document.title = `${name} – Wisp`;
  byId("title", HTMLElement).textContent = name;
  byId("summary", HTMLElement).textContent = [...length, ...(event ? [event] : [])].join(" · ");
  document.body.classList.toggle("untimed", !has_timeline);
  /* A button that is put back loses the click that gave the window its focus. */
  const offered = live ? following : changed ? reopening : null;
  for (const badge of [...badges.children]) if (badge !== offered) badge.remove();
  if (offered && !offered.isConnected) badges.append(offered);
  for (const signal of new Set(files.map((file) => file.signal)))
    if (signal) badges.append(warning(`Killed by signal ${signal}`));
  if (lost) badges.append(warning(`${counted(lost, "event")} lost`));
  if (damaged) badges.append(warning("The file is damaged"));
  if (rows.some(({ depths }) => depths === DEEPEST_SHOWN))
    badges.append(warning(`Only ${counted(DEEPEST_SHOWN, "depth")} are drawn`));
  if (failure) badges.append(warning(`Shown as it last was. ${inOwnWords(failure)}`));
}

/** @returns {Promise<number>} When to look again, or zero. */
async function refresh() {
  /** @type {Status} */
  const status = await ask("status");
  if (!status.ready) {
    showNotice(
      "Indexing the trace",
      "The index of a large file is kept for the next time.",
      status.progress,
    );
    return BUSY_POLL_MS;
  }
  if (status.generation !== trace.outline.generation) await loadOutline();
  if (state.follow && !status.live && !trace.outline.live) toggleFollowing();
  showHeader(status);
  if (trace.outline.rows.length || !trace.outline.has_timeline) showNotice("");
  else if (status.live) showNotice("Waiting for events", "The program has recorded nothing yet.");
  else
    showNotice(
      "This trace has no events",
      "The program has no spans, and was recorded without samples, calls, locks or its heap.",
    );
  return status.live ? LIVE_POLL_MS : 0;
}

let isPolling = false;

async function poll() {
  if (isPolling) return;
  isPolling = true;
  try {
    for (let ms; (ms = await refresh());) await new Promise((resolve) => setTimeout(resolve, ms));
  } catch (error) {
    showNotice(
      "The viewer has stopped",
      `${messageOf(error)} Start it again, and open the address that it prints.`,
    );
  }
  isPolling = false;
}

let shownTheme = state.theme;
let listedFor = JSON.stringify(outlineInputs());

onChange(() => {
  if (listedFor !== (listedFor = JSON.stringify(outlineInputs()))) loadOutline().catch(() => null);
  following.ariaPressed = String(state.follow);
  if (shownTheme !== state.theme) applyTheme((shownTheme = state.theme));
});
onSystemTheme(() => (applyTheme(state.theme), change({}, "quiet")));
connection.addEventListener("trouble", poll);
addEventListener("focus", poll);
applyTheme(state.theme);
poll();
