// Sequelize with its pool. It writes values into the text of a statement, and `findOrCreate` makes a temporary function.
import { DataTypes, Sequelize } from "sequelize";

import { isSound, serve } from "./events.js";

const { INTEGER, TEXT } = DataTypes;
const db = new Sequelize(process.env.DATABASE_URL, {
  logging: false,
  define: { freezeTableName: true, timestamps: false },
});
const Applied = db.define("applied", { change: { type: TEXT, primaryKey: true } });
const Entry = db.define("entries", { change: TEXT, payment: TEXT, order_id: TEXT, account: TEXT, amount: INTEGER });

async function isNew(change, transaction) {
  const query = { where: { change }, transaction };
  return isSound ? (await Applied.findOrCreate(query))[1] : !(await Entry.findOne(query));
}

await db.authenticate();
serve((entries) =>
  db.transaction(async (transaction) => {
    if (await isNew(entries[0].change, transaction)) await Entry.bulkCreate(entries, { transaction });
  }),
);
