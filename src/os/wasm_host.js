/* The recorder's JavaScript; each thread has its own. It reaches the program as the text of a C
 * macro's argument, so it has only what survives that and Emscripten's optimiser, as
 * eslint.config.js checks. */
/* exported createWispHost */

/**
 * @typedef {object} Runtime What Emscripten has.
 * @property {Record<string, unknown>} module
 * @property {boolean} isNode
 * @property {() => Uint8Array} heap It is replaced when the memory grows.
 * @property {() => WebAssembly.Table} table
 * @property {() => WebAssembly.Module | BufferSource | string} binary
 * @property {() => string} file
 *
 * @typedef {Record<string, (a: number, b: number, c: number, d: number) => unknown>} Methods
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 *
 * @typedef {object} ChromeEvent
 * @property {string} ph
 * @property {number} ts
 * @property {number} tid
 * @property {string} name
 * @property {string} [cat]
 * @property {Record<string, unknown>} [args]
 */

/** @param {Runtime} runtime */
function createWispHost(runtime) {
  const isNode = runtime.isNode;
  const heap = runtime.heap;
  /* Emscripten's errno values, which are WASI's. */
  /** @type {Record<string, number>} */
  const ERRORS = {
    EACCES: 2,
    EDQUOT: 19,
    EEXIST: 20,
    EFBIG: 22,
    EIO: 29,
    EISDIR: 31,
    EMFILE: 33,
    ENAMETOOLONG: 37,
    ENOENT: 44,
    ENOSPC: 51,
    ENOTDIR: 54,
    ENOTSUP: 138,
    EPERM: 63,
    EROFS: 69,
  };
  /* In the order of wispi_obey. */
  const COMMANDS = "start stop save bytes json replay explain leave freeze flush".split(" ");
  const GIVE_UP = new Error("a thread was ended while it had a lock");
  const NUL = String.fromCharCode(0);
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let isWatching = false;
  let isExiting = false;

  /* ---- The module's memory ---- */

  /** @type {(address: number, size: number) => Bytes} */
  const copyOf = (address, size) => heap().slice(address, address + size);

  /** @type {(address: number) => string} */
  const textAt = (address) => decoder.decode(copyOf(address, heap().indexOf(0, address) - address));

  /**
   * Stores as much as fits, and returns the size of the whole.
   * @type {(text: string, address: number, room: number) => number}
   */
  const putText = (text, address, room) => {
    const bytes = encoder.encode(text);
    heap().set(bytes.subarray(0, room), address);
    return bytes.length;
  };

  /* ---- The clock, in nanoseconds ---- */

  function nodeNow() {
    const time = process.hrtime();
    return time[0] * 1e9 + time[1];
  }

  /** @type {number | undefined} */
  let lead;

  /**
   * Counts from the main thread's origin. Origins come from the time of day, which may be set or
   * may pass in sleep, so a thread that finds itself far behind another catches up.
   * @type {(origin: number, latest: number) => number}
   */
  const pageNow = (origin, latest) => {
    if (lead === undefined) lead = (performance.timeOrigin - origin) * 1e6;
    const now = performance.now() * 1e6 + lead;
    if (latest - now < 1e6) return Math.max(now, 0);
    lead += latest - now;
    return latest;
  };

  /* ---- Node: its process and its files ---- */

  /** @returns {Methods} */
  function nodeMethods() {
    const fs = require("fs");
    const paths = require("path");
    return {
      settings: (_, address, room) =>
        putText(
          Object.keys(process.env)
            .filter((name) => process.env[name] && (name === "HOME" || name.startsWith("WISP_")))
            .map((name) => name + "=" + process.env[name] + NUL)
            .join(""),
          address,
          room,
        ),
      processId: () => process.pid,
      parentId: () => process.ppid,
      hostName: (_, address, room) => putText(require("os").hostname(), address, room),
      commandLine: (address, room) =>
        Math.min(putText(process.argv.slice(1).join(NUL) + NUL, address, room), room),
      warn: (address, size) => fs.writeSync(2, copyOf(address, size)),
      prefix: (path, address, room) =>
        paths.isAbsolute(textAt(path))
          ? 0
          : putText(paths.join(process.cwd(), paths.sep), address, room),
      isFile: (path) => fs.lstatSync(textAt(path)).isFile(),
      /* With a mode, the file must be new. */
      open: (path, create, mode) =>
        mode
          ? fs.openSync(textAt(path), "wx+", mode)
          : fs.openSync(textAt(path), fs.constants.O_RDWR | (create ? fs.constants.O_CREAT : 0)),
      mode: (file) => fs.fstatSync(file).mode,
      group: (file) => fs.fstatSync(file).gid,
      setGroup: (file, group) => fs.fchownSync(file, -1, group),
      setMode: (file, mode) => fs.fchmodSync(file, mode),
      close: (file) => fs.closeSync(file),
      rename: (from, to) => fs.renameSync(textAt(from), textAt(to)),
      remove: (path) => fs.unlinkSync(textAt(path)),
      isAt(file, path) {
        const opened = fs.fstatSync(file, { bigint: true });
        const named = fs.statSync(textAt(path), { bigint: true });
        return opened.dev === named.dev && opened.ino === named.ino;
      },
      read(file, offset, address, size) {
        const bytes = heap().subarray(address, address + size);
        let done = 0;
        for (let got = 1; got && done < size; done += got)
          got = fs.readSync(file, bytes, done, size - done, offset + done);
        return done;
      },
      write(file, offset, address, size) {
        const bytes = heap().subarray(address, address + size);
        for (let done = 0; done < size; )
          done += fs.writeSync(file, bytes, done, size - done, offset + done);
      },
    };
  }

  /* ---- A page: a file is downloaded when it gets its final name ---- */

  /** @type {(parts: Bytes[], name: string) => void} */
  const download = (parts, name) => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
    link.download = name.slice(name.lastIndexOf("/") + 1);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };

  /** @returns {Methods} */
  function pageMethods() {
    /** @type {Map<number, string>} */
    const opened = new Map();
    /** @type {Map<string | undefined, Bytes[]>} */
    const contents = new Map();
    let count = 0;
    return {
      settings: () => 0,
      processId: () => 1,
      parentId: () => 0,
      hostName: (_, address, room) => putText(location.hostname, address, room),
      commandLine: (address, room) => Math.min(putText(modulePath() + NUL, address, room), room),
      warn: (address, size) => console.warn("%s", decoder.decode(copyOf(address, size - 1))),
      prefix: () => 0,
      open(path, create) {
        if (!create) return -ERRORS.ENOENT;
        opened.set(++count, textAt(path));
        contents.set(textAt(path), []);
        return count;
      },
      close: (file) => opened.delete(file),
      remove: (path) => contents.delete(textAt(path)),
      isAt: (file, path) => opened.get(file) === textAt(path),
      append(file, address, size) {
        (contents.get(opened.get(file)) || []).push(copyOf(address, size));
      },
      rename(from, to) {
        if (typeof document === "undefined") return -ERRORS.ENOTSUP;
        download(contents.get(textAt(from)) || [], textAt(to));
        contents.delete(textAt(from));
        return 0;
      },
    };
  }

  /* ---- The names of functions ---- */

  const modulePath = () => (runtime.file().startsWith("data:") ? "module.wasm" : runtime.file());

  /**
   * Without threads, Emscripten keeps neither the module nor its bytes. A page gets them again
   * from its cache, and only as text can its main thread wait for them.
   * @param {string} place
   */
  function fetchAgain(place) {
    if (isNode && place.startsWith("data:")) return Buffer.from(place.split(",")[1], "base64");
    if (isNode) return require("fs").readFileSync(place);
    const request = new XMLHttpRequest();
    request.open("GET", place, false);
    request.overrideMimeType("text/plain; charset=x-user-defined");
    request.send();
    const text = request.responseText;
    return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  }

  /** @param {Uint8Array} bytes */
  function readerOf(bytes) {
    let at = 0;
    const number = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        value += (bytes[at] & 127) * scale;
        if (!(bytes[at++] & 128)) return value;
      }
    };
    const sized = () => {
      const size = number();
      return bytes.subarray(at, (at += size));
    };
    return { number, sized, rest: () => bytes.subarray(at), isDone: () => at >= bytes.length };
  }

  /**
   * The contents of those sections, or subsections, that have this id.
   * @type {(bytes: Uint8Array, id: number) => Uint8Array[]}
   */
  const sectionsOf = (bytes, id) => {
    const found = [];
    for (const reader = readerOf(bytes); !reader.isDone(); ) {
      const isWanted = reader.number() === id;
      const content = reader.sized();
      if (isWanted) found.push(content);
    }
    return found;
  };

  function nameSections() {
    const binary = runtime.binary();
    if (binary instanceof WebAssembly.Module)
      return WebAssembly.Module.customSections(binary, "name").map((one) => new Uint8Array(one));
    const bytes = typeof binary === "string" ? fetchAgain(binary) : binary;
    return sectionsOf(new Uint8Array(/** @type {ArrayBuffer} */ (bytes)).subarray(8), 0)
      .map(readerOf)
      .filter((reader) => decoder.decode(reader.sized()) === "name")
      .map((reader) => reader.rest());
  }

  /** @type {Map<number, Uint8Array> | undefined} */
  let names;

  function readNames() {
    const found = new Map();
    let why = "link with -g or --profiling-funcs";
    try {
      for (const section of nameSections().flatMap((whole) => sectionsOf(whole, 1))) {
        const reader = readerOf(section);
        for (let left = reader.number(); left; left--) found.set(reader.number(), reader.sized());
      }
    } catch (error) {
      why = String(error);
    }
    if (!found.size) console.warn("wisp: functions are shown by number: %s", why);
    return found;
  }

  /**
   * Binaryen writes a byte such as a space as a backslash and two hexadecimal digits.
   * @param {Uint8Array} bytes
   */
  function unescaped(bytes) {
    const plain = [];
    for (let at = 0; at < bytes.length; at++)
      if (bytes[at] !== 92) plain.push(bytes[at]);
      else plain.push(parseInt(String.fromCharCode(bytes[++at], bytes[++at]), 16));
    return decoder.decode(new Uint8Array(plain));
  }

  /**
   * To JavaScript, a function's name is its index in the module.
   * @param {number} place In the table.
   */
  function functionName(place) {
    const index = Number(runtime.table().get(place).name);
    const name = (names = names || readNames()).get(index);
    return name ? unescaped(name) : "wasm-function[" + index + "]";
  }

  /* ---- The performance timeline ---- */

  /** @type {Bytes[]} */
  let collected = [];
  let since = 0;

  function takeCollected() {
    const bytes = new Uint8Array(collected.reduce((size, part) => size + part.length, 0));
    collected.reduce((at, part) => (bytes.set(part, at), at + part.length), 0);
    collected = [];
    return bytes;
  }

  /**
   * DevTools reads `devtools`, and draws a track for each thread.
   * @type {(track: string, event: ChromeEvent, end: ChromeEvent) => object}
   */
  const detailOf = (track, event, end) => {
    const args = Object.assign({}, event.args, end.args);
    const properties = Object.keys(args).map((key) => [key, String(args[key])]);
    const devtools = { dataType: "track-entry", trackGroup: "Wisp", track, properties };
    return { track, category: event.cat || "default", args, devtools };
  };

  /** @param {number} zero What the recorder's clock read at the JSON's time 0. */
  function replay(zero) {
    const ahead = isNode ? nodeNow() - performance.now() * 1e6 : lead || 0;
    /** @type {(event: ChromeEvent) => number} */
    const timeOf = (event) => Math.max((zero - ahead + Math.floor(event.ts * 1e3)) / 1e6, 0);
    /* A page refuses a mark with the name of one of its own old timings. */
    const reserved = Object.keys(performance.timing ? performance.timing.toJSON() : {});
    /** @type {Map<number, { name: string, open: ChromeEvent[] }>} */
    const rows = new Map();
    for (const event of JSON.parse(decoder.decode(takeCollected())).traceEvents) {
      if (event.ph === "M" && event.name === "thread_name")
        rows.set(event.tid, { name: event.args.name, open: [] });
      const row = rows.get(event.tid);
      if (!row) continue;
      const begin = event.ph === "E" && row.open.pop();
      const time = timeOf(event);
      if (event.ph === "B") row.open.push(event);
      if (time < since) continue;
      if (begin) {
        const detail = detailOf(row.name, begin, event);
        performance.measure(begin.name, { start: timeOf(begin), end: time, detail });
      } else if (event.ph === "i" || event.ph === "C") {
        const detail = detailOf(row.name, event, event);
        const name = reserved.includes(event.name) ? event.name + " " : event.name;
        performance.mark(name, { startTime: time, detail });
      }
    }
  }

  /* ---- Module.wisp ---- */

  let obeyAt = 0;

  /** @type {(command: string, number?: number) => number} */
  const obey = (command, number = 0) =>
    runtime.table().get(obeyAt)(COMMANDS.indexOf(command), number);

  /** @type {(placeInTable: number, textAddress: number, room: number) => void} */
  const install = (placeInTable, textAddress, room) => {
    obeyAt = placeInTable;
    /** @type {(command: string, text?: string, number?: number) => void} */
    const run = (command, text = "", number = 0) => {
      if (putText(text + NUL, textAddress, room) > room)
        throw new RangeError("wisp: the text is too long");
      const result = obey(command, number);
      if (result) throw new Error("wisp: " + textAt(obey("explain", result) >>> 0));
    };
    runtime.module["wisp"] = {
      /** @param {{ categories?: string, ring?: number }} options */
      start: (options = {}) => run("start", options.categories, options.ring),
      stop: () => run("stop"),
      /** @param {string} [name] */
      save: (name) => run("save", name),
      bytes: () => (run("bytes"), takeCollected()),
      json: () => (run("json"), decoder.decode(takeCollected())),
      replay(from = 0) {
        since = from;
        try {
          run("replay");
        } finally {
          since = 0;
        }
      },
    };
  };

  function finishAtExit() {
    isExiting = true;
    try {
      obey("leave");
    } catch (error) {
      if (error !== GIVE_UP) throw error;
    } finally {
      obey("freeze");
    }
  }

  /* Emscripten's handler throws the exception again, and then Node ends with no exit event. */
  const flushAtCrash = () => void obey("flush");

  /** @type {Methods} */
  const methods = {
    isNode: () => isNode,
    origin: () => (isNode ? 0 : performance.timeOrigin),
    wallMs: () => Date.now(),
    random: () => Math.floor(Math.random() * Number.MAX_SAFE_INTEGER),
    modulePath: (_, address, room) => putText(modulePath(), address, room),
    functionName: (place, address, room) => putText(functionName(place), address, room),
    forget: () => void (collected = []),
    collect: (address, size) => void collected.push(copyOf(address, size)),
    replay,
    install,
    /* A listener keeps the module alive, so only one that records has it. */
    watchExit() {
      if (!isNode || isWatching) return;
      isWatching = true;
      process.on("exit", finishAtExit).on("uncaughtExceptionMonitor", flushAtCrash);
    },
    giveUpIfExiting() {
      if (isExiting) throw GIVE_UP;
    },
  };

  Object.assign(methods, isNode ? nodeMethods() : pageMethods());

  return {
    now: isNode ? nodeNow : pageNow,
    /**
     * A failure gives minus an errno value.
     * @type {(method: number, a: number, b: number, c: number, d: number) => number}
     */
    call(method, a, b, c, d) {
      try {
        return Number(methods[textAt(method)](a, b, c, d) || 0);
      } catch (error) {
        if (error === GIVE_UP) throw error;
        return -(ERRORS[/** @type {{ code: string }} */ (error).code] || ERRORS.EIO);
      }
    },
  };
}
