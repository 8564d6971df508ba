// The PouchDB half of pouchdb.py, which runs `node pouchdb.cjs COMMAND ARGUMENTS` and reads JSON from it.
const fs = require("node:fs");
const { once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");
const PouchDB = require("pouchdb");

const BATCH_ROWS = 5000; // Its fastest; the default is 100.
const PAUSE_MS = 100; // Lets one write's checkpoints finish, so that the next does not queue behind them.

const remote = () => new PouchDB(process.env.COUCHDB_URL, { skip_setup: true });

function readNotes(path) {
  const lines = fs.readFileSync(path, "utf8").split("\n").filter(Boolean);
  // The prefix is because ids that start with an underscore are reserved.
  return lines.map((line) => JSON.parse(line)).map(({ id, title, content }) => ({ _id: `n${id}`, title, content }));
}

async function countAndClose(db) {
  const { doc_count } = await db.info();
  await db.close();
  return doc_count;
}

const commands = {
  async fill(folder, path) {
    const db = new PouchDB(folder);
    const notes = readNotes(path);
    for (let start = 0; start < notes.length; start += BATCH_ROWS) {
      await db.bulkDocs(notes.slice(start, start + BATCH_ROWS));
    }
    return countAndClose(db);
  },

  async push(folder) {
    const db = new PouchDB(folder);
    await db.replicate.to(remote(), { batch_size: BATCH_ROWS });
    return countAndClose(db);
  },

  async pull(folder) {
    const db = new PouchDB(folder);
    await db.replicate.from(remote(), { batch_size: BATCH_ROWS });
    return countAndClose(db);
  },

  async live(folder, path, count) {
    const writer = new PouchDB(`${folder}/writer`);
    const reader = new PouchDB(`${folder}/reader`);
    writer.replicate.to(remote(), { live: true }).on("error", fail);
    reader.replicate.from(remote(), { live: true }).on("error", fail);
    // Told of each arrival, since polling would take time from the replication in this same process.
    const arrivals = reader.changes({ live: true });
    const seconds = [];
    for (const note of [{ _id: "warm-up" }, ...readNotes(path).slice(0, Number(count))]) {
      const arrived = once(arrivals, "change");
      const start = performance.now();
      await writer.put(note);
      await arrived;
      await reader.get(note._id);
      seconds.push((performance.now() - start) / 1000);
      await sleep(PAUSE_MS);
    }
    return seconds.slice(1);
  },
};

function fail(error) {
  console.error(error);
  process.exit(1);
}

const [command, ...rest] = process.argv.slice(2);
// Exits at once, so that no idle connection adds to the time.
commands[command](...rest).then((result) => process.stdout.write(JSON.stringify(result), () => process.exit(0)), fail);
