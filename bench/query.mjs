// query.mjs QUESTION TOTAL: asks the instance in the current directory one question, and checks the answer.
import assert from 'node:assert/strict';
import { Master } from 'dcapi';

const [question, total] = process.argv.slice(2);
const master = await Master.open();
const questions = {
  counts: async () => assert.equal((await master.counts()).total, Number(total)),
  summary: async () => assert.match(JSON.stringify(await master.summary()), new RegExp(`:${total}\\b`)),
  page: async () => assert.equal((await master.statuses({ limit: 50 })).length, 50),
  tag: async () => assert.equal((await master.statuses({ tag: 'wanted' })).length, 20),
};
await questions[question]();
await master.close();
