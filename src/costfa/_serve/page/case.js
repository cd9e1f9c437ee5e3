// One case, as plain data that can be stored.
//
//   entries   what was typed or ticked, by field: "id", "file:NAME", "result:NAME" and "empty:NAME"
//   accepted  by field, a far value that the user has confirmed
//   orders    each with an item's name and features, its round, and its state: "asked", "ordered" or "unavailable"
//   need      the last request for results: its items and price, the bill and the free blanks until then, and its model
//   sent      the last decision, with the request that it answered
//   decided   whether that decision is for the entries as they are now
import { itemFor } from "./model.js";
import { listing } from "./words.js";

const LETTERS = "0123456789abcdefghjkmnpqrstvwxyz";

export function newCase() {
  const letters = [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => LETTERS[byte % 32]);
  const key = letters.join("").match(/.{4}/g).join("-");
  const now = Date.now();
  return { key, begun: now, changed: now, entries: {}, accepted: {}, orders: [], need: null, sent: null, decided: false };
}

export const typed = (record, field) => (record.entries[field] ?? "").trim();

/** The log and the audits need an id, so a case without one goes by its random key. */
export const caseId = (record) => typed(record, "id") || record.key;

export const isBlank = (record) => !record.orders.length && !record.sent && !Object.values(record.entries).some(Boolean);

export const inState = (record, state) => record.orders.filter((order) => order.state === state);

export const namesOf = (orders) => orders.map((order) => order.name);

export const hasResult = (record, name) => Boolean(record.entries[`empty:${name}`] || typed(record, `result:${name}`));

/** Return the features whose results are entered under an order. One that two orders hold is under the first. */
export function featuresOf(record, order) {
  const live = [...inState(record, "ordered"), ...inState(record, "asked")];
  const down = namesOf(inState(record, "unavailable"));
  const holder = (name) => live.find((each) => each.features.includes(name));
  return order.features.filter((name) => holder(name) === order && !down.includes(name));
}

/** Return those of an order's features that have neither a result nor a value on file. */
export function lacking(record, order) {
  return featuresOf(record, order).filter((name) => !hasResult(record, name) && !typed(record, `file:${name}`));
}

export const awaited = (record) => inState(record, "ordered").filter((order) => lacking(record, order).length);

/** A decided case stays open while a result that was paid for is still to come. */
export const isFinished = (record) => record.decided && !awaited(record).length;

export function waitsFor(record) {
  const asked = namesOf(inState(record, "asked"));
  const coming = namesOf(awaited(record));
  const parts = [];
  if (record.decided) parts.push("Decided");
  if (asked.length) parts.push(`To order: ${listing(asked)}`);
  if (coming.length) parts.push(`Waiting for ${listing(coming)}`);
  return parts.join(". ") || "In progress";
}

/** Add the orders that the service asks for. They form one round, with any of it that were asked before. */
export function takeNeed(record, model, need) {
  const before = inState(record, "asked").find((order) => need.items.includes(order.name));
  const round = before?.round ?? Math.max(0, ...record.orders.map((order) => order.round)) + 1;
  const audit = Boolean(need.audit);
  for (const name of need.items) {
    const own = { name, features: itemFor(model, name, need.features).features, round, audit, state: "asked" };
    const known = record.orders.find((order) => order.name === name);
    if (known) Object.assign(known, own);
    else record.orders.push(own);
  }
  record.need = { items: need.items, price: need.price, bill: need.so_far.cost, audit, leftOut: need.leftOut, fingerprint: model.fingerprint };
}

export function dropOrders(record, orders) {
  const features = orders.flatMap((order) => featuresOf(record, order));
  for (const name of features) {
    delete record.entries[`result:${name}`];
    delete record.entries[`empty:${name}`];
  }
  record.orders = record.orders.filter((order) => !orders.includes(order));
}
