// node-postgres's pool, with named prepared statements. It pipelines the two entries.
import pg from "pg";

import { isSound, serve } from "./events.js";

const CLAIM = { name: "claim", text: "insert into applied values ($1) on conflict do nothing" };
const FIND = { name: "find", text: "select 1 from entries where change = $1" };
const BOOK = {
  name: "book",
  text: "insert into entries (change, payment, order_id, account, amount) values ($1, $2, $3, $4, $5)",
};

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, pipeline: true });
// Without these listeners, a connection that ends would end the process.
pool.on("error", (error) => console.error(error.message));
pool.on("connect", (db) => db.on("error", (error) => console.error(error.message)));

async function isNew(db, change) {
  const { rowCount } = await db.query({ ...(isSound ? CLAIM : FIND), values: [change] });
  return isSound ? rowCount === 1 : rowCount === 0;
}

serve(async (entries) => {
  const db = await pool.connect();
  try {
    await db.query("begin");
    if (await isNew(db, entries[0].change)) {
      await Promise.all(entries.map((entry) => db.query({ ...BOOK, values: Object.values(entry) })));
    }
    await db.query("commit");
    db.release();
  } catch (error) {
    // The pool closes this connection, which rolls its transaction back.
    db.release(error);
    throw error;
  }
});
